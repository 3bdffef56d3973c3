"""What ten times the columns, versions, rows, regions or tables in a client's calls cost."""

import ctypes
import re
import shutil
import time

from serving import Server

from bench_serve import start_client

# The methods of tests/serve/java/Growth.java, and the smaller count of each.
CASES = {
    "columnsReplaced": 5000,
    "keptColumnsReplaced": 5000,
    "columnsDeleted": 5000,
    "columnsNamed": 5000,
    "columnsIncremented": 5000,
    "columnsUnderACondition": 5000,
    "columnPrefixes": 5000,
    "versionsPut": 5000,
    "versionsPushedOut": 5000,
    "versionsDeleted": 5000,
    "versionsDeletedFromTheNewest": 5000,
    "versionsDeletedUpToATime": 5000,
    "versionsFiltered": 5000,
    "incrementsOfOneCell": 5000,
    "rowsReplaced": 5000,
    "rowRanges": 5000,
    "deletedRowsScannedRaw": 5000,
    "regionsCreated": 400,
    "regionsScanned": 400,
    "tablesLocated": 400,
}


def processor_ms(process):
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(process.pid, ctypes.byref(clock)) == 0
    return time.clock_gettime(clock.value) * 1000


def run(bench):
    ask = start_client(bench.sandbox, "Growth")

    def cost(case, count):
        server = Server(bench.sandbox)
        assert ask(server.hbase, case, count) == "\n"
        before = processor_ms(server.process)
        assert ask() == "\n"
        used = processor_ms(server.process) - before
        server.kill()
        shutil.rmtree(bench.sandbox.path / "data")
        return used

    def contender(times):
        return lambda: {
            re.sub("([A-Z])", r" \1", case).lower() + f", from {count:,}": cost(
                case, times * bench.size(count)
            )
            for case, count in CASES.items()
        }

    bench.compare(
        "Milliseconds of the server's processor time.",
        {"ten times as many": contender(10), "the count": contender(1)},
    )
