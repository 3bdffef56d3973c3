"""Ends the server while every kind of client is busy. The Java side is java/Storm.java."""

import os
import shlex
import subprocess

ROUNDS = int(os.environ.get("ROWFS_KILL_ROUNDS", "3"))


def test_acknowledged_writes_of_every_kind_survive(serve, sandbox):
    server = serve("--lease 200ms -o flush_size=64K", mount=True)
    command = shlex.join(map(str, server.java_command("Storm")))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    storm = sandbox.spawn(f"exec {command} 2>storm.log", **pipes, bufsize=0)

    def expect(word):
        assert storm.stdout.readline() == word, (sandbox.path / "storm.log").read_text()[-5000:]

    for number in range(ROUNDS):
        if number:
            server.start(f"--listen {server.hbase}")
        storm.stdin.write(b"\n")
        expect(b"running\n")
        if number % 2:
            server.kill()
            sandbox.sh("fusermount3 -uz mnt")
        else:
            server.stop()
        expect(b"stopped\n")
    sandbox.sh("rowfs check data")
