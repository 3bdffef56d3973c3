"""Import and export through a mounted cluster, beside HBase's Java client on the same server."""

import os
import time

from peer import SERVER, java_client

from measure import TIMEOUT

COLUMNS = ["a", "b", "c", "d"]

# The JVM's own choice of compilers, where the tests make do with the quick one.
JVM = {**os.environ, "HBASE_JVM_FLAGS": "-XX:+UseParallelGC"}


def run(bench):
    box = bench.sandbox
    folder = box.path / "hbase"
    address = box.sh(f"{SERVER} start {folder}", env=JVM, timeout=TIMEOUT).split()[-1]
    try:
        with java_client(folder, JVM) as java:
            compare(bench, box.mount(data=address), java)
    finally:
        box.sh(f"{SERVER} stop {folder}")


def compare(bench, fs, java):
    rows = bench.size(200_000)
    source, copy = fs.scratch / "in.tsv", fs.scratch / "out.tsv"
    body = "".join(
        "\t".join([f"{n:09}", *(f"{column}{n * 7919:024}" for column in COLUMNS)]) + "\n"
        for n in range(rows)
    )
    source.write_text("\t".join(["id", *COLUMNS]) + "\n" + body)

    def rate(action):
        started = time.perf_counter()
        action()
        return rows / (time.perf_counter() - started)

    def phases(load, dump):
        figures = {"import, new table": rate(lambda: load(new=True))}
        figures["export"] = rate(dump)
        assert copy.read_text().endswith(body)
        figures["import, existing table"] = rate(lambda: load(new=False))
        fs.sh("rowfs drop t")
        return figures

    def with_rowfs():
        return phases(
            lambda new: fs.sh(f"rowfs import t {source}", timeout=TIMEOUT),
            lambda: fs.sh(f"rowfs export t --format tsv > {copy}", timeout=TIMEOUT),
        )

    def java_load(new):
        if new:
            fs.sh("rowfs create t d")
        java("load", "t", str(source))

    def with_java():
        return phases(java_load, lambda: java("dump", "t", str(copy)))

    for warm_up in (with_rowfs, with_java):
        warm_up()
    bench.compare(
        f"Rows per second: {rows:,} rows of {len(COLUMNS)} 25-byte cells as TSV. "
        "The Java client is already running, and needs no gateway.",
        {"rowfs": with_rowfs, "Java": with_java},
    )
