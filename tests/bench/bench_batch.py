"""Puts through `rowfs batch`, beside redis-cli --pipe, both logged and synced once a second."""

import random
import shutil
import subprocess

from harness import wait_until
from measure import TIMEOUT

SERVER = (
    "exec redis-server --port 0 --unixsocket redis.sock --save '' "
    "--appendonly yes --appendfsync everysec --auto-aof-rewrite-percentage 0"
)


def run(bench):
    count = bench.size(1_000_000)
    scratch = bench.sandbox.scratch
    generator = random.Random(1)
    pairs = [(f"u{n:09}", generator.randbytes(10).hex()) for n in range(count)]
    (scratch / "keys").write_text("".join(f"{key}\n" for key, _ in pairs))
    checksum = bench.sandbox.sh("cksum", stdin="".join(f"{value}\n" for _, value in pairs))
    generator.shuffle(pairs)
    (scratch / "puts").write_text("".join(f"put {key}/d:v {value}\n" for key, value in pairs))
    (scratch / "sets").write_text(
        "".join(f"*3\r\n$3\r\nSET\r\n$10\r\n{key}\r\n$20\r\n{value}\r\n" for key, value in pairs)
    )

    def on_rowfs():
        fs = bench.sandbox.mount()
        fs.sh("mkdir t")
        seconds = bench.seconds("rowfs batch t < $S/puts", where=fs)
        fs.sh("rowfs export t | tail -n +2 | cut -d, -f2 | cksum", checksum, timeout=TIMEOUT)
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
        bench.sandbox.sh(f"xargs {client} mget < $S/keys | cksum", checksum, timeout=TIMEOUT)
        server.kill()
        server.wait()
        shutil.rmtree(folder)
        return {"seconds": seconds}

    bench.compare(f"{count:,} puts in random key order.", {"rowfs": on_rowfs, "redis": on_redis})
