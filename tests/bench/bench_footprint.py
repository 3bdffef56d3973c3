"""The daemon's memory and processor time when idle, and its memory after `find` has seen all."""

import time
from pathlib import Path

from measure import TIMEOUT, memory_mib

IDLE_SECONDS = 10
CELLS_PER_ROW = 5


def processor_ms(process):
    threads = Path(f"/proc/{process.pid}/task").iterdir()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e6


def run(bench):
    rows = bench.size(1_000_000)
    fs = bench.sandbox.mount()
    fs.sh(
        f"{{ echo id,a,b,c,d,e; seq {rows} | sed 's/.*/r&,&,&,&,&,&/'; }} | rowfs import t -",
        timeout=TIMEOUT,
    )
    fs.remount()
    fs.sh("cat t/r1/d:a", "1")

    time.sleep(3)
    before = processor_ms(fs.process)
    time.sleep(IDLE_SECONDS)
    print(
        f"\nIdle for {IDLE_SECONDS} s: {processor_ms(fs.process) - before:.1f} ms of processor "
        f"time, and {memory_mib(fs.process, 'VmRSS'):.1f} MiB resident."
    )

    cells = rows * CELLS_PER_ROW
    seconds = bench.seconds("find t -type f -size +0 | wc -l", f"{cells}\n", fs)
    print(
        f"find took {seconds:.0f} s to stat {cells:,} cells, and the peak was "
        f"{memory_mib(fs.process, 'VmHWM'):.0f} MiB resident. The aim is at most 768 MiB."
    )
