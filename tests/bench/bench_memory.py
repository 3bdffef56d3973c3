"""One client's gets and puts on an in_memory table, beside Redis and memcached on loopback."""

import itertools

from measure import REDIS

MEMCACHED = "memcached --listen 127.0.0.1 --port $PORT --threads 1 --user $(id -un)"


def run(bench):
    keys = bench.size(10_000)
    operations = 4 * keys
    generations = itertools.count(1)
    fs = bench.sandbox.mount()
    fs.sh("rowfs create t d d:in_memory=true")

    def through(way, where):
        def measure():
            generation = next(generations)
            return {
                action: bench.figure("client", way, where, action, keys, operations, generation)
                for action in ("put", "get")
            }

        bench.figure("client", way, where, "put", keys, keys, next(generations))
        return measure

    batch = through("batch", fs / "t")
    peers = {
        "redis": through("redis", bench.serve(REDIS)),
        "memcached": through("memcached", bench.serve(MEMCACHED)),
    }
    bench.compare(
        f"Microseconds for each of {operations:,} operations on {keys:,} 100-byte values. "
        "rowfs logs its writes, and the others do not.",
        {"open .batch": batch, **peers, "a file each": through("files", fs / "t")},
    )
