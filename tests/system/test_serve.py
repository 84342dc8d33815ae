"""hptop serve, judged by Prometheus's own programs. Everything listens on loopback."""

import json
import os
import pathlib
import re
import socket
import subprocess
import urllib.error
import urllib.parse
import urllib.request

import pytest

from support import HPTOP, PATIENCE, TOP, refusal, wait_until

OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def fetch(url, **headers):
    with OPENER.open(urllib.request.Request(url, headers=headers), timeout=PATIENCE) as response:
        return response.read().decode()


@pytest.fixture(scope="module")
def prometheus_programs():
    """Unpacked, since installing would start a server. Later releases package promtool apart."""
    for packages in ["prometheus", "promtool"], ["prometheus"]:
        command = [TOP / "tests/guest/unpack", "prometheus", *packages]
        if folder := subprocess.run(command, capture_output=True, text=True).stdout.strip():
            return pathlib.Path(folder, "usr/bin")
    pytest.skip("cannot fetch Debian's prometheus package")


@pytest.fixture
def serve(spawn):
    """Starts a server on a free port, and returns its ADDRESS:PORT."""

    def start(*options, **settings):
        command = [HPTOP, "serve", "--listen", 0, "-d", 0.1, *options]
        line = spawn(*command, stderr=subprocess.PIPE, **settings).stderr.readline().decode()
        assert re.search(r"http://127\.0\.0\.1:\d+/metrics", line), line
        return line.split("/")[2]

    return start


def page(address, **headers):
    return fetch(f"http://{address}/metrics", **headers)


def value(text, series):
    return float(re.search(rf"^{re.escape(series)} (\S+)$", text, re.MULTILINE)[1])


@pytest.mark.parametrize("unprivileged", [False, True])
def test_names_stay_text_and_command_lines_stay_out(
    serve, workload, prometheus_programs, unprivileged
):
    labels = {
        'a"\\': r'comm="a\"\\"',
        "</script><b>": 'comm="</script><b>"',
        b"\xff\n": r'comm="\\xff\\x0a"',
    }
    for name in labels:
        workload("load", "name", name, "--password=hunter2")
    text = page(serve("--top", 500, unprivileged=unprivileged))
    assert all(label in text for label in labels.values())
    assert "hunter2" not in text
    subprocess.run(
        [prometheus_programs / "promtool", "check", "metrics"], input=text, text=True, check=True
    )


def test_both_formats_declare_counters_as_counters(serve):
    address = serve()
    assert "# TYPE hptop_host_switches_total counter" in page(address)
    text = page(address, Accept="application/openmetrics-text; version=1.0.0")
    assert "# TYPE hptop_host_switches counter" in text and text.endswith("\n# EOF\n")
    total = re.search(r"MemTotal: +(\d+)", pathlib.Path("/proc/meminfo").read_text())[1]
    assert value(text, "hptop_host_mem_total_bytes") == int(total) * 1024


@pytest.mark.parametrize("top", [0, 2])
def test_processes_are_bounded(serve, top):
    pids = set(re.findall(r'pid="(\d+)"', page(serve("--top", top))))
    assert top <= len(pids) <= 2 * top


def test_a_finding_is_a_series(serve, tmp_path):
    (tmp_path / "rules").write_text("[rule up]\nwhen = cpus > 0\n[rule down]\nwhen = cpus < 0\n")
    address = serve("--rules", tmp_path / "rules")
    wait_until(lambda: value(page(address), 'hptop_findings{rule="up"}') == 1)
    assert value(page(address), 'hptop_findings{rule="down"}') == 0
    assert 'hptop_finding_duration_seconds{rule="up",subject=' in page(address)


def test_slow_and_malformed_clients_delay_nothing(serve):
    address = serve()
    host, port = address.split(":")
    requests = [
        b"",
        b"GET /metr",
        b"\xff" * 99999,
        b"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n" * 999,
    ]
    clients = [socket.create_connection((host, int(port))) for _ in requests * 4]
    for client, request in zip(clients, requests * 4):
        client.setblocking(False)
        client.send(request)
    times = set()
    wait_until(
        lambda: times.add(value(page(address), "hptop_sample_timestamp_seconds")) or len(times) > 5
    )
    for client in clients:
        client.close()
    with pytest.raises(urllib.error.HTTPError, match="404"):
        fetch(f"http://{address}/../etc/passwd")


def test_a_bad_address_is_named(serve):
    assert "no port" in refusal("serve", "--listen", "127.0.0.1:http")
    assert "in use" in refusal("serve", "--listen", serve(), status=1)


def test_prometheus_scrapes_two_instances_and_knows_a_containers_rate(
    serve, spawn, workload, make_cgroup, prometheus_programs, tmp_path
):
    name = f"web-{os.getpid()}"
    cgroup = make_cgroup(f"lxc.payload.{name}", make_cgroup())
    if not cgroup.file("cpu.max") and not cgroup.file("cpu.cfs_quota_us"):
        pytest.skip("the cpu controller is not enabled here")
    cgroup.limit_cpu(0.1)
    workload("load", "spin", 2, cgroup=cgroup)
    targets = [serve(), serve()]
    job = {"job_name": "hptop", "scrape_interval": "1s", "static_configs": [{"targets": targets}]}
    (tmp_path / "config").write_text(json.dumps({"scrape_configs": [job]}))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    spawn(
        prometheus_programs / "prometheus",
        f"--config.file={tmp_path}/config",
        f"--storage.tsdb.path={tmp_path}/data",
        f"--web.listen-address={address}",
        stderr=subprocess.DEVNULL,
    )

    def ask(query):
        try:
            answer = fetch(f"http://{address}/api/v1/query?query={urllib.parse.quote(query)}")
        except urllib.error.URLError:
            return {}
        found = json.loads(answer)["data"]["result"]
        return {row["metric"].get("instance"): float(row["value"][1]) for row in found}

    series = f'hptop_cgroup_cpu_seconds_total{{container="{name}"}}'
    wait_until(lambda: len(ask(f"count_over_time({series}[1m]) > 5")) == 2, timeout=2 * PATIENCE)
    assert ask(f"rate({series}[5s])") == pytest.approx(dict.fromkeys(targets, 0.1), abs=0.02)

    examples = re.findall(r"```promql\n(.*?)```", (TOP / "docs/fleets.md").read_text(), re.DOTALL)
    lines = [line for line in "".join(examples).splitlines() if line and line[0] != "#"]
    assert lines
    for line in lines:
        assert json.loads(fetch(f"http://{address}/api/v1/query?query={urllib.parse.quote(line)}"))
