"""What one cell costs through open, read or write, and close, beside a file on the same disk."""

import shutil

from measure import evict

CELLS_PER_ROW = 4


def run(bench):
    rows = bench.size(10_000)
    native = bench.sandbox.scratch / "native"

    def phases(table, make_cold):
        def phase(action, generation):
            return bench.figure("cells", action, table, rows, CELLS_PER_ROW, generation)

        table.mkdir()
        figures = {"create": phase("create", 1), "overwrite": phase("overwrite", 2)}
        phase("read", 2)
        figures["read, warm"] = phase("read", 2)
        make_cold()
        figures["read, cold"] = phase("read", 2)
        return figures

    def on_rowfs():
        fs = bench.sandbox.mount()

        def make_cold():
            fs.stop()
            evict(fs.data)
            fs.start()

        figures = phases(fs / "t", make_cold)
        fs.stop()
        shutil.rmtree(fs.data)
        return figures

    def in_folder(folder):
        figures = phases(folder / "t", lambda: evict(native))
        shutil.rmtree(native / "t")
        return figures

    def on_bindfs():
        # Like rowfs, it keeps names and attributes, and sends every read to its daemon.
        options = "--no-allow-other -o entry_timeout=3600,attr_timeout=3600"
        bench.sandbox.sh(f"bindfs {options} $S/native $S/bound")
        figures = in_folder(bench.sandbox.scratch / "bound")
        bench.sandbox.sh("fusermount3 -u $S/bound")
        return figures

    bench.sandbox.sh("mkdir $S/native $S/bound")
    bench.compare(
        f"Microseconds per 100-byte cell: {rows * CELLS_PER_ROW:,} cells in {rows:,} rows, "
        "one client.",
        {"rowfs": on_rowfs, "native": lambda: in_folder(native), "bindfs": on_bindfs},
    )
