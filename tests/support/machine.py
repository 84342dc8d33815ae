"""Made-up machines for --snapshots, for the inputs that a test cannot produce."""

import pathlib

BOOT = 1767225600


class Snapshot:
    def __init__(self, root, uptime, boot):
        self.root = root
        self.boot = boot
        self.write("proc/uptime", f"{uptime:.2f} 0.00\n")
        self.write("proc/sys/kernel/hostname", "fixture\n")
        self.write("proc/net/dev", "")
        self.cpus({0: [0] * 10})
        self.disks()
        self.task(1, "init")

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def cpus(self, times):
        """Ticks by CPU: user nice system idle iowait irq softirq steal guest guest_nice."""
        lines = [f"cpu{number} {' '.join(map(str, ticks))}\n" for number, ticks in times.items()]
        self.write("proc/stat", f"cpu  0 0 0 0 0 0 0 0 0 0\n{''.join(lines)}btime {self.boot}\n")

    def disks(self, *lines):
        self.write("proc/diskstats", "".join(" ".join(map(str, line)) + "\n" for line in lines))

    def block_device(self, name, disk=None, below=()):
        """Its place in sysfs: a partition of `disk`, or stacked on the devices `below`."""
        folder = f"devices/block/{disk}/{name}" if disk else f"devices/block/{name}"
        self.write(f"sys/{folder}/{'partition' if disk else 'size'}", "1\n")
        for lower in below:
            self.write(f"sys/{folder}/slaves/{lower}", "")
        (self.root / "sys/class/block").mkdir(parents=True, exist_ok=True)
        (self.root / "sys/class/block" / name).symlink_to(f"../../{folder}")

    def task(
        self,
        pid,
        comm,
        tids=None,
        state="S",
        ppid=0,
        start=1,
        cpu=0.0,
        wait=0.0,
        slices=1,
        rss=4096,
        cmdline=None,
    ):
        """A process whose threads each have `cpu` and `wait` seconds so far."""
        tids = tids or [pid]

        def stat(tid, seconds):
            fields = [0] * 49
            fields[0], fields[10], fields[16], fields[18] = (
                ppid,
                int(seconds * 100),
                len(tids),
                start,
            )
            return f"{tid} ({comm}) {state} {' '.join(map(str, fields))}\n"

        status = (
            f"Uid:\t0\t0\t0\t0\nVmSize:\t{rss // 1024} kB\nVmRSS:\t{rss // 1024} kB\n"
            f"voluntary_ctxt_switches:\t{slices}\nnonvoluntary_ctxt_switches:\t0\n"
        )
        self.write(f"proc/{pid}/stat", stat(pid, cpu * len(tids)))
        self.write(f"proc/{pid}/status", status)
        self.write(f"proc/{pid}/cmdline", cmdline or comm + "\0")
        for tid in tids:
            self.write(f"proc/{pid}/task/{tid}/stat", stat(tid, cpu))
            self.write(f"proc/{pid}/task/{tid}/status", status)
            self.write(
                f"proc/{pid}/task/{tid}/schedstat", f"{int(cpu * 1e9)} {int(wait * 1e9)} {slices}\n"
            )
            self.write(f"proc/{pid}/task/{tid}/io", "read_bytes: 0\nwrite_bytes: 0\n")


class Machine:
    def __init__(self, folder):
        self.folder = pathlib.Path(folder, "machine")
        self.count = 0
        self.uptime = 999

    def snapshot(self, after=1, boot=BOOT):
        """The next sample, that many seconds later. Another `boot` steps the wall clock."""
        self.uptime += after
        self.count += 1
        return Snapshot(self.folder / str(self.count - 1), self.uptime, boot)
