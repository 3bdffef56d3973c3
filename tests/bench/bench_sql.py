"""Statements on a mount, against the sqlite3 program on its own file of the same rows."""

from measure import TIMEOUT

STATEMENTS = {
    "point": """select * from t where row = 'r00000000';""" * 1000,
    "count": "select count(*) from t;",
    "filter": 'select count(*) from t where "d:age" = 30;',
    "group": 'select "d:city", sum("d:age") from t group by 1 order by 1;',
    "join": 'select count(*) from t a join t b on a."d:note" = b."d:note" where a."d:age" = 30;',
    "export": "select * from t order by row;",
}


def run(bench):
    rows = bench.size(1_000_000)
    scratch = bench.sandbox.scratch
    with (scratch / "rows.tsv").open("w") as file:
        for n in range(rows):
            print(f"r{n:08}\t{n % 90}\tcity{n * 7 % 5000}\tnote {n * 2654435761:x}", file=file)

    fs = bench.sandbox.mount()
    columns = '"d:age" integer, "d:city", "d:note"'
    script = f"""
        rowfs create t d splits=keys:r{rows // 4:08},r{rows // 2:08},r{rows * 3 // 4:08}
        rowfs import t "$S/rows.tsv" --columns HBASE_ROW_KEY,d:age,d:city,d:note
        echo major_compact > t/.ctl
        sqlite3 -tabs "$S/peer.db" 'create table t(row text primary key, {columns})' \\
            ".import $S/rows.tsv t"
    """
    fs.sh(script, timeout=TIMEOUT)
    peer = 'sqlite3 -tabs "$S/peer.db"'
    answers = {}
    for name, statement in STATEMENTS.items():
        (scratch / name).write_text(statement)
        answers[name] = fs.sh(f'{peer} < "$S/{name}" | cksum', timeout=TIMEOUT)

    def timing(command):
        return {
            name: 1000 * bench.seconds(f'{command} < "$S/{name}" | cksum', answer, where=fs)
            for name, answer in answers.items()
        }

    bench.compare(
        f"Milliseconds on {rows:,} rows in four regions; point is 1,000 statements.",
        {"rowfs": lambda: timing("rowfs sql ."), "sqlite3": lambda: timing(peer)},
    )
