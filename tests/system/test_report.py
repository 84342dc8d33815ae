"""hptop report, on a made-up machine whose every figure is known."""

import html.parser
import os
import stat
import xml.etree.ElementTree as tree

import pytest

from support import hptop, only, refusal, rows
from support.findings import write_rules
from support.machine import Machine

NAMES = ["</script><b>", 'a"\\']


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """Ten seconds. One process has 20% throughout, and one has 80% in the last five."""
    folder = tmp_path_factory.mktemp("report")
    machine = Machine(folder)
    for second in range(11):
        steady, late = 0.2 * second, 0.8 * max(second - 5, 0)
        snapshot = machine.snapshot()
        snapshot.task(7, NAMES[0], cpu=late, slices=second + 1, cmdline="x\0--password=hunter2\0")
        snapshot.task(8, NAMES[1], cpu=steady, slices=second + 1)
        busy = round(100 * (steady + late))
        snapshot.cpus({0: [busy, 0, 0, 100 * second - busy] + [0] * 6})
        snapshot.block_device("sda")
        snapshot.disks([8, 0, "sda", 0, 0, 0, 0, second, 0, 8 * second**2, 0, 0, 0, 0])
    rules = write_rules(folder / "rules", text="[rule busy]\nview = procs\nwhen = cpu > 50\n")
    hptop("record", "--snapshots", machine.folder, "--rules", rules, "-o", folder / "ten.hptop")
    return folder / "ten.hptop"


def table(found, name):
    return [row for row in found if row["table"] == name]


def test_means_and_peaks(recording):
    found = rows("report", recording)
    threads = [(row["thread"], row["cpu_mean"], row["cpu_peak"]) for row in table(found, "threads")]
    assert threads == [
        (f"7 ({NAMES[0]})", pytest.approx(40), pytest.approx(80)),
        (f"8 ({NAMES[1]})", pytest.approx(20), pytest.approx(20)),
    ]
    host, disk = only(found, table="host"), only(found, table="disks")
    assert (host["cpu_mean"], host["cpu_peak"]) == pytest.approx((60, 100))
    assert (disk["io_write_mean"], disk["io_write_peak"]) == (4096 * 10, 4096 * 19)
    assert host["pressure_cpu_mean"] is None
    assert only(found, table="machine")["hostname"] == "fixture"
    finding = only(found, table="findings")
    assert (finding["rule"], finding["duration"]) == ("busy", 5)


def test_a_part_of_the_recording_and_other_rules(recording, tmp_path):
    rules = write_rules(tmp_path / "rules", text="[rule any]\nview = procs\nwhen = cpu > 10\n")
    found = rows("report", recording, "--to", "+5s", "--rules", rules)
    assert [row["thread"] for row in table(found, "threads")] == [f"8 ({NAMES[1]})"]
    assert only(found, table="findings")["rule"] == "any"


def test_findings_are_listed_as_their_trouble_began(recording, tmp_path):
    text = "[rule quick]\nwhen = cpu > 50\n[rule patient]\nwhen = cpu > 10\nfor = 8s\n"
    found = rows("report", recording, "--rules", write_rules(tmp_path / "rules", text=text))
    assert [row["rule"] for row in table(found, "findings")] == ["patient", "quick"]


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, text):
        self.texts.append(text)


def test_the_page_stands_alone_and_names_stay_text(recording, tmp_path):
    output = tmp_path / "incident.html"
    hptop("report", recording, "-o", output)
    page = Page(output.read_text())
    assert {"svg", "table"} <= page.tags and not {"b", "script", "link", "img"} & page.tags
    assert not {"src", "href"} & page.attributes
    assert {*NAMES, f"7 ({NAMES[0]})", f"8 ({NAMES[1]})"} <= set(page.texts)
    assert "hunter2" not in output.read_text()
    assert stat.S_IMODE(output.stat().st_mode) == 0o600


@pytest.mark.parametrize("name", ["incident.html", "incident.txt"])
def test_a_saved_report_says_what_its_recording_lacks(tmp_path, name):
    path, output = tmp_path / "part.hptop", tmp_path / name
    hptop("record", "-o", path, "-p", os.getpid(), "-d", 0.05, "-n", 3)
    hptop("report", path, "-o", output)
    assert "holds no other tasks" in output.read_text() and "damaged" not in output.read_text()

    first_part = path.stat().st_size
    hptop("record", "-o", path, "-d", 0.05, "-n", 3)
    data = bytearray(path.read_bytes())
    data[first_part // 2] ^= 0xFF
    path.write_bytes(data)
    hptop("report", path, "-o", output)
    assert "is damaged or cut short" in output.read_text()


def test_the_charts_alone_are_well_formed(recording, tmp_path):
    hptop("report", recording, "-o", tmp_path / "charts.svg")
    charts = tree.parse(tmp_path / "charts.svg").findall("{*}g")
    texts = [" ".join(chart.itertext()) for chart in charts]
    assert all(word in text for word, text in zip(["CPU", "Memory", "I/O", "Pressure"], texts))
    assert len(texts) == 4 and all(name in texts[0] for name in NAMES)


def test_refusals_lose_nothing(recording, tmp_path):
    before = recording.read_bytes()
    assert refusal("report", recording, "-o", recording, status=None)
    assert recording.read_bytes() == before
    (tmp_path / "old.html").write_text("kept")
    (tmp_path / "notes").write_text("no recording at all\n" * 9)
    message = refusal("report", tmp_path / "notes", "-o", tmp_path / "old.html", status=1)
    assert "recording" in message and (tmp_path / "old.html").read_text() == "kept"
