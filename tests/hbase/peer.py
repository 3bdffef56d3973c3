"""HBase's own Java client, for tests and benchmarks."""

import contextlib
import subprocess
from pathlib import Path

SERVER = Path(__file__).with_name("server")


class Java:
    """HBase's own client; java/Peer.java lists the verbs. Bytes travel as hex."""

    def __init__(self, process):
        self._process = process

    def __call__(self, *words):
        line = "\t".join(word.hex() if isinstance(word, bytes) else word for word in words)
        print(line, file=self._process.stdin, flush=True)
        output = []
        while (reply := self._process.stdout.readline()) != "ok\n":
            assert reply and not reply.startswith("failed"), f"{words[:2]}: {reply}"
            output.append(reply.rstrip("\n"))
        return output

    def cells(self, table):
        """(row, family, qualifier, version, value) of every version."""
        lines = (line.split("\t") for line in self("scan", table))
        return [(*map(bytes.fromhex, f[:3]), int(f[3]), bytes.fromhex(f[4])) for f in lines]


@contextlib.contextmanager
def java_client(folder, env=None):
    """A client of the server that was started in `folder`."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([SERVER, "java", folder, "Peer"], env=env, **pipes) as process:
        yield Java(process)
