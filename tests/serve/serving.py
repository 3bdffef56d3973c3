"""Runs `rowfs serve`, and Java programs against it with HBase's own client."""

import fcntl
import functools
import re
import signal
import subprocess
import tempfile
import zlib
from pathlib import Path

from harness import TIMEOUT

HERE = Path(__file__).parent
JVM = [
    "java",
    "-ea",
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-XX:-UsePerfData",
    "--add-opens=java.base/java.nio=ALL-UNNAMED",
]


@functools.cache
def hbase_jars():
    return Path(subprocess.check_output([HERE / "../hbase/server", "jars"], text=True).strip())


def cached(name, inputs, make):
    """A folder beside HBase's jars, which make(folder) fills whenever the inputs change."""
    folder = hbase_jars().parent / f"{name}-{zlib.crc32(b''.join(map(Path.read_bytes, inputs)))}"
    with folder.with_name(f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # CI runs several stages at once
        if not folder.exists():
            partial = Path(tempfile.mkdtemp(dir=folder.parent))
            make(partial)
            partial.rename(folder)
    return folder


def compiled(folder, libraries):
    """The classes of the Java files in a folder of tests/serve."""
    sources = sorted((HERE / folder).glob("*.java"))
    javac = ["javac", "-J-XX:TieredStopAtLevel=1", "-proc:none", "-nowarn", "-cp", libraries]
    return cached(
        f"serve-{folder}", sources, lambda out: subprocess.check_call([*javac, "-d", out, *sources])
    )


def class_path():
    """HBase's jars and the classes of tests/serve/java."""
    jars = f"{hbase_jars()}/*"
    return f"{HERE / 'java'}:{compiled('java', jars)}:{jars}"


def fetched(folder, *flags):
    """The jars that the pom.xml in a folder of tests/serve asks for."""
    pom = HERE / folder / "pom.xml"
    maven = ["mvn", "-B", "-q", "-f", pom, "dependency:copy-dependencies", *flags]
    return cached(
        "".join([f"{folder}-jars", *flags]),
        [pom],
        lambda out: subprocess.check_call([*maven, f"-DoutputDirectory={out}"]),
    )


def junit_class_path():
    """HBase's jars and tests, JUnit, and the classes of tests/serve/java."""
    return f"{class_path()}:{fetched('upstream')}/*"


class Server:
    """`hbase` and `zookeeper` are its HOST:PORT addresses, and `mnt` is its mount, if any."""

    def __init__(self, sandbox, flags=(), *, data="data", mount=False, program="rowfs"):
        self.sandbox = sandbox
        self.mnt = sandbox.path / "mnt" if mount else None
        self.command = f"exec {program} serve {data} --listen 127.0.0.1:0 --zookeeper 0 "
        self.command += " ".join([*flags, *(["--mount mnt"] if mount else [])])
        self.start()

    def start(self, flags=""):
        self.process = self.sandbox.spawn(
            f"{self.command} {flags} 2>>serve.log", stdout=subprocess.PIPE
        )
        line = self.process.stdout.readline().decode()
        ready = re.fullmatch(r"hbase=(\S+) zookeeper=(\S+)\n", line)
        assert ready, line + self.log
        self.hbase, self.zookeeper = ready.groups()

    @property
    def log(self):
        return (self.sandbox.path / "serve.log").read_text()

    def stop(self):
        if self.process.returncode is None:
            self.process.send_signal(signal.SIGTERM)
            assert self.process.wait(TIMEOUT) == 0, self.log

    def kill(self):
        self.process.kill()
        self.process.wait(TIMEOUT)

    def java_command(self, main, *arguments, zookeeper=False):
        where = f"-Dzookeeper={self.zookeeper}" if zookeeper else f"-Dhbase={self.hbase}"
        return [*JVM, where, f"-Dmnt={self.mnt}", "-cp", class_path(), main, *arguments]

    def java(self, main, *arguments, zookeeper=False):
        """Runs a class of tests/serve/java, which must succeed, and returns what it printed."""
        command = self.java_command(main, *arguments, zookeeper=zookeeper)
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=3 * TIMEOUT, env=self.sandbox.env
        )
        assert done.returncode == 0, done.stdout + done.stderr + self.log
        return done.stdout
