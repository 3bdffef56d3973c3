"""Importing a CSV file in random key order, beside sqlite3, and how that grows with the file."""

import re
import shutil
from pathlib import Path

from measure import TIMEOUT

# 7,919 is prime, so the keys are distinct unless it divides the count.
GENERATE = r"""awk -v rows={rows} 'BEGIN {{
    print "id,name,city,age,balance"
    for (i = 0; i < rows; i++) {{
        n = (i * 7919) % rows
        printf "u%09d,name%d,city%d,%d,%.2f\n", n, i, n % 1000, n % 90, i / 7
    }}
}}' > {file}"""


def peak_mib(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def run(bench):
    small = bench.size(1_000_000)
    large = 10 * small
    for rows in (small, large):
        bench.sandbox.sh(GENERATE.format(rows=rows, file=f"$S/{rows}.csv"), timeout=TIMEOUT)

    def on_rowfs(rows):
        fs = bench.sandbox.mount()
        figures = {
            "seconds": bench.seconds(f"rowfs import t $S/{rows}.csv", where=fs),
            "peak MiB": peak_mib(fs.process.pid),
        }
        fs.sh("cat t/.count", f"{rows}\n", timeout=TIMEOUT)
        fs.stop()
        shutil.rmtree(fs.data)
        return figures

    def on_sqlite(table):
        seconds = bench.seconds(
            f"sqlite3 $S/db '{table}' '.import --csv --skip 1 '$S/{small}.csv' t'"
        )
        bench.sandbox.sh("sqlite3 $S/db 'select count(*) from t'; rm $S/db", f"{small}\n")
        return {"seconds": seconds}

    keyed = "create table t(id primary key, name, city, age, balance) without rowid"
    bench.compare(
        f"Importing {small:,} rows of five fields into a new table, until they are on disk.",
        {
            "rowfs": lambda: on_rowfs(small),
            "sqlite3": lambda: on_sqlite(keyed),
            "sqlite3, no key": lambda: on_sqlite("create table t(id, name, city, age, balance)"),
        },
    )
    bench.compare(
        "Ten times the rows. The aims: at most 13 times as long, and a peak within the cache and "
        "memstore budgets plus 256 MiB, which is 768 MiB.",
        {f"{rows:,} rows": lambda rows=rows: on_rowfs(rows) for rows in (large, small)},
    )
