"""Importing a CSV file in random key order, beside sqlite3."""

import shutil

from measure import TIMEOUT, memory_mib


class People:
    """A shuffled file of five fields a row, and the checksum of its rows in order."""

    def __init__(self, bench, rows):
        self.bench = bench
        self.path = bench.sandbox.scratch / f"{rows}.csv"
        script = rf"""
            awk 'BEGIN {{
                for (n = 0; n < {rows}; n++)
                    printf "u%09d,%d,%.2f,city%d,name%d\n",
                        n, rand() * 90, rand() * 1e5, rand() * 1e3, rand() * 1e6
            }}' > $S/sorted
            {{ echo id,age,balance,city,name; shuf $S/sorted; }} > {self.path}
            cksum < $S/sorted
            rm $S/sorted
            sync {self.path}
        """
        self.checksum = bench.sandbox.sh(script, timeout=TIMEOUT)

    def into_rowfs(self):
        fs = self.bench.sandbox.mount()
        seconds = self.bench.seconds(f"rowfs import t {self.path}", where=fs)
        peak = memory_mib(fs.process, "VmHWM")
        fs.sh("rowfs export t | tail -n +2 | cksum", self.checksum, timeout=TIMEOUT)
        fs.stop()
        shutil.rmtree(fs.data)
        return {"seconds": seconds, "peak MiB": peak}

    def into_sqlite(self):
        # Like a bulk load, it keeps no journal, and syncs once at the end.
        seconds = self.bench.seconds(f"""
            sqlite3 $S/db 'pragma cache_size = -262144' 'pragma journal_mode = off' \\
                'create table t(id primary key, age, balance, city, name) without rowid' \\
                '.import --csv --skip 1 {self.path} t'
        """)
        check = "sqlite3 -separator , $S/db 'select * from t' | cksum; rm $S/db"
        self.bench.sandbox.sh(check, self.checksum, timeout=TIMEOUT)
        return {"seconds": seconds}


def run(bench):
    rows = bench.size(1_000_000)
    people = People(bench, rows)
    bench.compare(
        f"Importing {rows:,} rows of five fields into a new keyed table, until they are on disk. "
        "sqlite3 has a cache of 256 MiB.",
        {"rowfs": people.into_rowfs, "sqlite3": people.into_sqlite},
    )
