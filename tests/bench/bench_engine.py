"""The region engine by itself, beside RocksDB and LevelDB; engine/peer.h has the terms."""

from measure import TIMEOUT


def run(bench):
    count = bench.size(5_000_000)

    def on(peer):
        script = f'mkdir $S/db; "$ENGINE" {peer} $S/db {count}; rm -r $S/db; sync'
        env = {"ENGINE": str(bench.program("engine_peers"))}
        lines = bench.sandbox.sh(script, env=env, timeout=TIMEOUT).splitlines()
        return {name: float(figure) for name, figure in (line.split("\t") for line in lines)}

    bench.compare(
        f"{count:,} pairs of a 16-byte key and a 100-byte value.",
        {peer: lambda peer=peer: on(peer) for peer in ("rowfs", "rocksdb", "leveldb")},
    )
