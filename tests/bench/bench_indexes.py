"""What an index saves a query that matches 10 rows, and what it costs to build and to keep."""

from measure import TIMEOUT

MATCHES = 10
QUERIES = {"where": ".where/d:city=Timbuktu", "search": ".search/timbuktu"}


def run(bench):
    rows = max(bench.size(1_000_000), MATCHES)
    step = rows // MATCHES
    with (bench.sandbox.scratch / "rows.tsv").open("w") as file:
        print("id\tcity\tnote", file=file)
        for n in range(rows):
            city = "Timbuktu" if n % step == 0 and n // step < MATCHES else f"city{n * 7 % 5000}"
            print(f"r{n:08}\t{city}\tnote {n * 2654435761 % 2**64:x}", file=file)

    fs = bench.sandbox.mount()
    fs.sh("for t in indexed plain; do rowfs import $t $S/rows.tsv; done", timeout=TIMEOUT)
    for key in ("index", "search"):
        seconds = bench.seconds(f"echo {key}=d:city > indexed/.schema", where=fs)
        print(f"Building {key}=d:city over {rows:,} rows took {seconds:.2f} s.")
    fs.sh("echo major_compact > indexed/.ctl; echo major_compact > plain/.ctl", timeout=TIMEOUT)

    def reading(table):
        figures = {}
        for name, view in QUERIES.items():
            fs.remount()
            before = fs.values(".stats")["blocks_read"]
            seconds = bench.seconds(f"cat {table}/{view}/.count", f"{MATCHES}\n", where=fs)
            figures[f"{name}, blocks read"] = fs.values(".stats")["blocks_read"] - before
            figures[f"{name}, ms"] = seconds * 1000
        return figures

    bench.compare(
        f"Finding {MATCHES} of {rows:,} rows in a fresh mount.",
        {"indexed": lambda: reading("indexed"), "scan": lambda: reading("plain")},
    )

    puts = bench.size(100_000)

    def writing(settings):
        fs.sh(f"rowfs create w d {settings}")
        script = f"seq {puts} | sed 's|.*|put r&/d:city city&|' | rowfs batch w"
        seconds = bench.seconds(script, "", where=fs)
        fs.sh("rowfs drop w")
        return {"put": seconds / puts * 1e6}

    bench.compare(
        f"Microseconds for each of {puts:,} new rows through rowfs batch.",
        {"indexed": lambda: writing("index=d:city"), "plain": lambda: writing("")},
    )
