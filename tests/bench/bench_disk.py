"""The room that cells take, beside the same files on the native filesystem."""

from bench_cells import CELLS_PER_ROW
from measure import TIMEOUT


def run(bench):
    rows = bench.size(250_000)
    fs = bench.sandbox.mount()

    def used(table, folder, finish):
        table.mkdir()
        bench.figure("cells", "create", table, rows, CELLS_PER_ROW, 1)
        finish()
        kib = bench.sandbox.sh('du -sk "$FOLDER"', env={"FOLDER": str(folder)}, timeout=TIMEOUT)
        return {"MiB": int(kib.split()[0]) / 1024}

    native = bench.sandbox.scratch / "t"
    bench.compare(
        f"{rows * CELLS_PER_ROW:,} cells of 100 random hex digits in {rows:,} rows, by du, which "
        "leaves out inodes.",
        {
            "native": lambda: used(native, native, lambda: None),
            "rowfs": lambda: used(fs / "t", fs.data, fs.stop),
        },
        rounds=1,
    )
