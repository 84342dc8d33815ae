"""hptop report on a day of 1,000 invented threads, and on a quarter of that."""

import pathlib
import subprocess
import tempfile

import common
from common import BUILD, HPTOP, MIB

DAY, THREADS, MOST_SECONDS = 86400, 1000, 30


def main() -> None:
    subprocess.run(["make", "-s", "-C", BUILD, "bench/synthesize"], check=True, capture_output=True)
    rows = []
    for name, samples in ("6 hours", DAY // 4), ("A day", DAY):
        with tempfile.TemporaryDirectory(prefix="hptop-bench-") as folder:
            path = pathlib.Path(folder, "long.hptop")
            common.run([BUILD / "bench/synthesize", path, THREADS, samples])
            cost = common.run([HPTOP, "report", path, "-o", path.with_suffix(".html")])
        verdict = f"under {MOST_SECONDS} s: {common.verdict(cost.wall < MOST_SECONDS)}"
        rows.append([name, f"{cost.wall:.1f}", f"{cost.peak / MIB:.0f}", verdict])
    common.print_table(
        "An HTML report: 1,000 invented threads, 1 s",
        ["Recording", "Seconds", "Peak MiB", "Target"],
        rows,
    )


if __name__ == "__main__":
    main()
