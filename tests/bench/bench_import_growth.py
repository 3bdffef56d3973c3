"""How an import's time and memory grow with the file."""

from bench_import import People


def run(bench):
    small = bench.size(1_000_000)
    bench.compare(
        "Ten times the rows. The aims: at most 13 times as long, and a peak within the cache and "
        "memstore budgets plus 256 MiB, which is 768 MiB.",
        {f"{rows:,} rows": People(bench, rows).into_rowfs for rows in (10 * small, small)},
    )
