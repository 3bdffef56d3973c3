"""Puts through `rowfs batch`, beside redis-cli --pipe, both logged and synced once a second."""

import shutil
import subprocess

from harness import wait_until

VALUE = "x" * 20
SERVER = (
    "exec redis-server --port 0 --unixsocket redis.sock --save '' "
    "--appendonly yes --appendfsync everysec"
)


def run(bench):
    count = bench.size(1_000_000)
    scratch = bench.sandbox.scratch
    keys = [f"u{n * 7919 % count:09}" for n in range(count)]
    (scratch / "puts").write_text("".join(f"put {key}/d:v {VALUE}\n" for key in keys))
    (scratch / "sets").write_text(
        "".join(f"*3\r\n$3\r\nSET\r\n$10\r\n{key}\r\n${len(VALUE)}\r\n{VALUE}\r\n" for key in keys)
    )

    def on_rowfs():
        fs = bench.sandbox.mount()
        fs.sh("mkdir t")
        seconds = bench.seconds("rowfs batch t < $S/puts", where=fs)
        fs.sh("cat t/.count", f"{count}\n")
        fs.stop()
        shutil.rmtree(fs.data)
        return {"seconds": seconds}

    def on_redis():
        folder = scratch / "redis"
        folder.mkdir()
        server = bench.sandbox.spawn(SERVER, cwd=folder, stdout=subprocess.DEVNULL)
        wait_until((folder / "redis.sock").exists, "redis listens")
        client = "redis-cli -s $S/redis/redis.sock"
        seconds = bench.seconds(f"{client} --pipe < $S/sets")
        bench.sandbox.sh(f"{client} dbsize", f"{count}\n")
        server.kill()
        server.wait()
        shutil.rmtree(folder)
        return {"seconds": seconds}

    bench.compare(f"{count:,} puts in random key order.", {"rowfs": on_rowfs, "redis": on_redis})
