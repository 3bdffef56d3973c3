"""Scans and exports beside the sqlite3 program, and what a page costs as a table grows."""

from measure import TIMEOUT

# Its quickest settings: the file mapped, and a thread for each processor to sort with.
SQLITE = (
    "sqlite3 -tabs -mmap 1000000000 "
    '-cmd ".output /dev/null" -cmd "pragma threads = $(nproc)" -cmd .output'
)
AS_EXPORTED = "id as row, city as [d:city], n as [d:n], name as [d:name]"
QUERIES = {
    "count": ("cat t/.count", "select count(*) from t"),
    "filtered count": (
        "cat t/.where/d:city=city7/.count",
        "select count(*) from t where city = 'city7'",
    ),
    "sum": ("cat t/.sum/d:n", "select sum(n) from t"),
    "group": ("cat t/.group/d:city", "select city, count(*) from t group by 1"),
    "top 10": (
        "ls -U t/.order/d:n/.reverse/.limit/10",
        "select id from t order by n desc, id desc limit 10",
    ),
    "export": ("rowfs export t --format tsv", f"select {AS_EXPORTED} from t"),
    "ordered export": (
        "rowfs export t/.order/d:n --format tsv",
        f"select {AS_EXPORTED} from t order by n, id",
    ),
}
PAGES = ["ls {}/.prefix/r000000", "ls {}/.after/r0000005/.limit/20"]


def load(fs, table, rows):
    fs.sh(
        f"""
        awk 'BEGIN {{
            print "id,city,n,name"
            for (i = 0; i < {rows}; i++)
                printf "r%07d,city%d,%d,name of %d\\n", i, i % 100, i * 7919 % 100003, i
        }}' > $S/{table}.csv
        rowfs import {table} $S/{table}.csv
        """,
        timeout=TIMEOUT,
    )


def run(bench):
    rows = bench.size(1_000_000)
    fs = bench.sandbox.mount()
    load(fs, "small", 1000)
    load(fs, "t", rows)
    script = """
        sqlite3 $S/db 'create table t (id text primary key, city, n integer, name) without rowid' \\
            ".import --csv --skip 1 $S/t.csv t"
    """
    fs.sh(script, timeout=TIMEOUT)

    ours = {name: f"{script} | cksum" for name, (script, _) in QUERIES.items()}
    theirs = {
        name: f'{SQLITE} {"-header" if "export" in name else ""} $S/db "{sql}" | cksum'
        for name, (_, sql) in QUERIES.items()
    }
    answers = {name: fs.sh(script, timeout=TIMEOUT) for name, script in theirs.items()}
    fs.sh(ours["export"], answers["export"], timeout=TIMEOUT)  # so that both start warm

    def timed(scripts):
        return lambda: {n: 1000 * bench.seconds(scripts[n], answers[n], fs) for n in QUERIES}

    bench.compare(
        f"Milliseconds for a query of {rows:,} rows of three cells, with no index.",
        {"rowfs": timed(ours), "sqlite3": timed(theirs)},
    )

    def cold_blocks(table, page):
        fs.remount()
        fs.sh(page.format(table))
        return fs.values(".stats")["blocks_read"]

    def pages_of(table):
        return lambda: {page.format("TABLE"): cold_blocks(table, page) for page in PAGES}

    bench.compare(
        "Blocks read for a page, just after mounting.",
        {f"{rows:,} rows": pages_of("t"), "a thousand": pages_of("small")},
    )
