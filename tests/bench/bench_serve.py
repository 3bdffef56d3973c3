"""`rowfs serve` beside a warmed-up standalone HBase, both driven by the same Java client."""

import itertools
import os
import statistics
import subprocess
import time
from contextlib import closing
from functools import partial
from types import SimpleNamespace

from peer import SERVER
from serving import Server, class_path

from measure import TIMEOUT, memory_mib, rounded

JVM = "-XX:+UseParallelGC"  # and its own choice of compilers, where the tests use the quick one
YCSB_THREADS = 4
WARM_PASSES = 3  # in a row, none of which is WARM_GAIN times as fast as the best one before them
WARM_GAIN = 1.03

# HBase starts soonest and idles smallest with the tests' settings, and is given these for its
# rates: a large heap, its default allocator and heartbeat, no early splits, and fewer metrics.
FAST_HBASE = {
    "HBASE_JVM_FLAGS": f"{JVM} -Xms4g -Xmx4g",
    "HBASE_SETTINGS": """
        hbase.hregion.memstore.mslab.enabled true
        hbase.regionserver.msginterval 3000
        hbase.increasing.policy.initial.size 10737418240
        hbase.storescanner.use.pread true
        hbase.regionserver.enable.table.latencies false
        hbase.regionserver.enable.table.query.meter false
        hbase.regionserver.enable.server.query.meter false
    """,
}

# A title, the workload of tests/serve/java/Workloads.java, and the client's threads.
WORKLOADS = [
    ("single puts", "put", 1),
    ("single gets", "get", 1),
    ("rows put in batches of 1,000", "batch", 1),
    ("rows scanned", "scan", 1),
    *((f"YCSB {mix}", mix, YCSB_THREADS) for mix in "ABCDEF"),
]


def start_client(sandbox, main):
    """Runs `main`, a class after any flags. The result sends it a line and returns its answer."""
    opens = "--add-opens=java.base/java.nio=ALL-UNNAMED"
    process = sandbox.spawn(
        f"exec java {opens} {main}",
        env={"CLASSPATH": class_path()},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )

    def ask(*words):
        print(*words, file=process.stdin, flush=True)
        return process.stdout.readline()

    return ask


class Rowfs:
    def __init__(self, sandbox, name):
        server = Server(sandbox, data=name)
        self.address, self.process, self.close = server.hbase, server.process, server.stop


class HBase:
    def __init__(self, sandbox, name, tuning=()):
        env = {**os.environ, "HBASE_JVM_FLAGS": JVM, **dict(tuning)}
        self.close = lambda: sandbox.sh(f"{SERVER} stop {name}")
        self.address = sandbox.sh(f"{SERVER} launch {name}", env=env, timeout=TIMEOUT).strip()
        self.process = SimpleNamespace(pid=int((sandbox.path / name / "master.pid").read_text()))


def run(bench):
    ask = start_client(bench.sandbox, f"{JVM} -Xms1g Workloads")

    def client(*words):
        return float(ask(*words))

    compare_starts(bench, client)
    compare_rates(bench, client)


def compare_starts(bench, client):
    numbers = itertools.count()

    def start(kind):
        started = time.perf_counter()
        with closing(kind(bench.sandbox, f"new-{next(numbers)}")) as server:
            client("ready", server.address)
            ready_ms = (time.perf_counter() - started) * 1000
            time.sleep(2)
            return {
                "ms until ready": ready_ms,
                "MiB when idle": memory_mib(server.process, "VmRSS"),
            }

    with closing(Rowfs(bench.sandbox, "first")) as server:
        for _ in range(30):  # warms the client up
            client("ready", server.address)
    bench.compare(
        "A new, empty server. It is ready when a running client has connected and read hbase:meta.",
        {"HBase": lambda: start(HBase), "rowfs": lambda: start(Rowfs)},
    )


def warm_up(name, rates):
    """Repeats all the workloads until the geometric mean of their rates has stopped rising."""
    means = []
    while max(means[-WARM_PASSES:], default=1) > WARM_GAIN * max(means[:-WARM_PASSES], default=0):
        means.append(statistics.geometric_mean(rates().values()))
    print(f"\nMean rates of {name} while it warms up: {'; '.join(map(rounded, means))}")


def compare_rates(bench, client):
    records, seconds = max(bench.size(50_000), 100), max(2 * bench.scale, 0.2)

    def rates(server, seconds):
        return {
            title: client("run", server.address, workload, threads, seconds)
            for title, workload, threads in WORKLOADS
        }

    with (
        closing(Rowfs(bench.sandbox, "rowfs")) as rowfs,
        closing(HBase(bench.sandbox, "hbase", FAST_HBASE)) as hbase,
    ):
        servers = {"rowfs": rowfs, "HBase": hbase}
        for server in servers.values():
            client("ready", server.address)
            client("load", server.address, records)
        for name, server in servers.items():
            warm_up(name, partial(rates, server, seconds / 2))
        bench.compare(
            f"Operations per second on {records:,} rows. The first four have one 100-byte cell a "
            f"row and one thread. YCSB has ten such cells, and {YCSB_THREADS} threads.",
            {name: partial(rates, server, seconds) for name, server in servers.items()},
        )
