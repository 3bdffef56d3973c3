"""A bash loop that writes a value and reads it back, beside the same with a client program."""

from measure import REDIS

LOOP = 'for ((i = 0; i < {count}; i++)); do k=$((i % 100)); {step}; [ "$got" = "v$i" ]; done'
SQLITE = "sqlite3 -cmd 'pragma synchronous = off' $S/db"


def run(bench):
    fs = bench.sandbox.mount()
    redis = f"redis-cli -h 127.0.0.1 -p {bench.serve(REDIS)}"
    fs.sh("mkdir t t/{0..99}")
    fs.sh(f"{SQLITE} 'pragma journal_mode = wal; create table t (k primary key, v) without rowid'")

    def loop(count, step):
        count = bench.size(count)
        script = LOOP.format(count=count, step=step)
        return lambda: {"write and read": bench.seconds(script, where=fs) / count * 1e6}

    bench.compare(
        "Microseconds for each turn of the loop.",
        {
            "rowfs": loop(10_000, "echo v$i > t/$k/d:v; read -r got < t/$k/d:v"),
            "redis-cli": loop(300, f"{redis} set $k v$i > /dev/null; got=$({redis} get $k)"),
            "sqlite3": loop(
                300,
                f"""{SQLITE} "replace into t values ($k, 'v$i')"; """
                f"""got=$({SQLITE} "select v from t where k = $k")""",
            ),
        },
    )
