"""Copies of /proc and /sys for `--snapshots`, for the cgroup layouts that cannot be made here."""

import json

from support import rows

TOP = "/sys/fs/cgroup"
V1_CONTROLLERS = ["cpu,cpuacct", "memory", "blkio", "pids", "cpuset"]
V1_UNLIMITED = 9223372036854771712


def pressure(seconds):
    figures = f"avg10=0.00 avg60=0.00 avg300=0.00 total={int(seconds * 1e6)}"
    return f"some {figures}\nfull {figures}"


def blkio(written):
    return f"8:0 Read 0\n8:0 Write {written}\n8:0 Total {written}\nTotal {written}"


class Snapshot:
    """A machine at one sample. `layout` is v1, v2, hybrid or none; `root` is what is mounted."""

    def __init__(self, folder, second, layout, root):
        self.folder, self.layout = folder, layout
        self.unified = {"v2": TOP, "hybrid": f"{TOP}/unified"}.get(layout)
        self.has_v1 = layout in ("v1", "hybrid")
        mounts = [
            f"{root} {TOP}/{names} rw - cgroup cgroup rw,{names}"
            for names in V1_CONTROLLERS * self.has_v1
        ]
        mounts += [f"{root} {self.unified} rw - cgroup2 cgroup2 rw"] * bool(self.unified)
        self.write(
            "/proc/self/mountinfo",
            "".join(f"{i + 9} 1 0:{i + 9} {line}\n" for i, line in enumerate(mounts)),
        )
        self.write("/proc/uptime", f"{1000 + second}.00 0\n")
        self.write("/proc/loadavg", "0.00 0.00 0.00 1/77 500\n")
        self.write(
            "/proc/diskstats",
            "".join(f"{device} {'0 ' * 11}\n" for device in ("8 0 sda", "8 16 sdb", "253 0 dm-0")),
        )
        self.write("/sys/class/block/dm-0/slaves/sda", "")
        self.cpus({0: [0] * 10})
        if layout != "none":
            self.cgroup("/")

    def write(self, path, content):
        file = self.folder / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(
            content if isinstance(content, str) else json.dumps(content), errors="surrogateescape"
        )
        return file

    def remove(self, path):
        (self.folder / path.lstrip("/")).unlink()

    def cpus(self, ticks):
        """The ten columns of /proc/stat, by CPU number."""
        lines = {"": map(sum, zip(*ticks.values())), **ticks}
        self.write(
            "/proc/stat",
            "".join(f"cpu{cpu} {' '.join(map(str, columns))}\n" for cpu, columns in lines.items())
            + "btime 1700000000\n",
        )

    def cgroup(
        self,
        path,
        cpu=0.0,
        quota=None,
        throttled=0,
        charged=0,
        limit=None,
        kills=0,
        tasks=1,
        written=0,
        stalled=0.0,
        pids=(),
        **memory,
    ):
        """The same facts in this layout's files. Times are seconds, and the quota is in cores."""
        micro, ticks = int(cpu * 1e6), int(cpu * 100)
        memory = {"anon": 0, "file": 0, "shmem": 0, "inactive_file": 0, **memory}
        v1_names = {"anon": "rss", "file": "cache"}
        v1 = {
            "cpu,cpuacct": {
                "cpuacct.usage": micro * 1000,
                "cpu.cfs_quota_us": int(quota * 1e5) if quota else -1,
                "cpuacct.stat": f"user {ticks * 4 // 5}\nsystem {ticks // 5}",
                "cpu.cfs_period_us": 100000,
                "cpu.stat": f"nr_periods 99\nnr_throttled {throttled}",
                "cgroup.procs": "\n".join(map(str, pids)),
            },
            "memory": {
                "memory.usage_in_bytes": charged,
                "memory.limit_in_bytes": limit or V1_UNLIMITED,
                "memory.oom_control": f"oom_kill_disable 0\nunder_oom 0\noom_kill {kills}",
                "memory.stat": "rss 1\ncache 1\ntotal_swap 0\n"
                + "\n".join(
                    f"total_{v1_names.get(key, key)} {value}" for key, value in memory.items()
                ),
            },
            "blkio": {
                "blkio.throttle.io_service_bytes_recursive": blkio(written),
                "blkio.throttle.io_serviced_recursive": blkio(written // 4096),
            },
            "pids": {"pids.current": tasks, "pids.max": "max"},
            "cpuset": {"cpuset.effective_cpus": "0-3"},
        }
        core = {
            "cpu.stat": f"usage_usec {micro}\nuser_usec {micro * 4 // 5}\n"
            f"system_usec {micro // 5}\n"
            f"nr_throttled {throttled}\nthrottled_usec {throttled * 700000}",
            "cgroup.procs": "\n".join(map(str, pids)),
            **{f"{name}.pressure": pressure(stalled) for name in ("cpu", "memory", "io")},
        }
        controllers = {
            "cpu.max": f"{int(quota * 1e5) if quota else 'max'} 100000",
            "memory.current": charged,
            "memory.max": limit or "max",
            "memory.events": f"oom 9\noom_kill {kills}\noom_group_kill 9",
            "memory.stat": "\n".join(f"{key} {value}" for key, value in memory.items()),
            "memory.swap.current": 0,
            "pids.current": tasks,
            "pids.max": "max",
            "io.stat": f"8:0 rbytes=0 wbytes={written} rios=0 wios={written // 4096} dbytes=0",
            "cpuset.cpus.effective": "0-3",
        }
        folders = {f"{TOP}/{names}": files for names, files in v1.items() if self.has_v1}
        if self.unified:
            folders[self.unified] = core if self.has_v1 else {**core, **controllers}
        for point, files in folders.items():
            for name, content in files.items():
                self.write(f"{point}{path}/{name}", f"{content}\n")

    def cgroups(self, path, **facts):
        """A cgroup, and those above it that are not there yet."""
        for end in [i for i, byte in enumerate(path) if byte == "/" and i]:
            if not (
                self.folder / f"{self.unified or TOP + '/pids'}{path[:end]}".lstrip("/")
            ).exists():
                self.cgroup(path[:end])
        self.cgroup(path, **facts)

    def process(self, pid, membership, inner_pid=None, network="net:[1]", sent=0):
        """`membership` is a cgroup's path, or the whole of /proc/PID/cgroup."""
        files = {
            "stat": f"{pid} (task{pid}) S 0 {'0 ' * 15}1 0 100 {'0 ' * 30}\n",
            "cmdline": "",
            "status": f"Uid:\t0\t0\t0\t0\nNSpid:\t{pid}\t{inner_pid or ''}\n",
            "schedstat": "0 0 0\n",
            "cgroup": membership if "\n" in membership else f"0::{membership}\n",
        }
        for name, content in files.items():
            self.write(f"/proc/{pid}/{name}", content)
            self.write(f"/proc/{pid}/task/{pid}/{name}", content)
        self.write(
            f"/proc/{pid}/net/dev",
            "Inter-|\n face |\n"
            + "".join(f"  {name}: {'0 ' * 8}{sent} {'0 ' * 7}\n" for name in ("lo", "eth0")),
        )
        (self.folder / f"proc/{pid}/ns").mkdir()
        (self.folder / f"proc/{pid}/ns/net").symlink_to(network)


class Snapshots(list):
    """Samples that lie a second apart."""

    def __init__(self, folder, layout="v2", count=2, root="/"):
        super().__init__(
            Snapshot(folder / str(second), second, layout, root) for second in range(count)
        )
        self.option = ("--snapshots", folder)

    def dump(self, view, *arguments, **options):
        return rows("dump", *self.option, "-v", view, *arguments, **options)
