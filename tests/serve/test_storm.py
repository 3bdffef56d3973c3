"""Ends the server while every kind of client is busy. The Java side is java/Storm.java."""

import os
import shlex
import subprocess

from serving import Server

ROUNDS = int(os.environ.get("ROWFS_KILL_ROUNDS", "3"))
STEPS = os.environ.get("ROWFS_STORM_STEPS", "5")


def test_acknowledged_writes_of_every_kind_survive(patient_sandbox):
    """Each round starts by checking what the one before it wrote."""
    server = Server(patient_sandbox, ["--lease 200ms -o flush_size=64K"], mount=True)
    command = shlex.join(map(str, server.java_command("Storm", STEPS)))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    storm = patient_sandbox.spawn(f"exec {command}", **pipes, bufsize=0)

    def expect(word):
        line = storm.stdout.readline()
        assert line == word, (line + storm.stdout.read()).decode() + server.log

    for number in range(ROUNDS):
        if number:
            server.start(f"--listen {server.hbase}")
        storm.stdin.write(b"\n")
        expect(b"running\n")
        if number % 2:
            server.kill()
            patient_sandbox.sh("fusermount3 -uz mnt")
        else:
            server.stop()
        expect(b"stopped\n")
    patient_sandbox.sh("rowfs check data")
