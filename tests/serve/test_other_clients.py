"""Clients that read the protocol differently from HBase 2.6's own."""

import subprocess

import pytest
from serving import HERE, JVM, fetched

from harness import TIMEOUT

OLD_CLIENT_SEES = """\
get m/q=1
append z/q=12
if 0 false m/q=1
if 1 true m/r=1
scan [a/q=1, m/r=1, z/q=12]
small [z/q=12, m/r=1, a/q=1]
region from ''
region from 'x'
enabled true, disabled false
enabled false, disabled true
restored a/q=1
exists false
"""


def run(server, source, jars):
    """Java compiles the file as it starts, and so against these very jars."""
    command = [*JVM, "-da", "-cp", f"{HERE / 'java'}:{jars}/*", HERE / source, server.zookeeper]
    done = subprocess.run(command, capture_output=True, text=True, timeout=2 * TIMEOUT)
    assert done.returncode == 0, done.stdout + done.stderr + server.log
    return done.stdout


@pytest.mark.parametrize("release", ["1.2.6", "1.7.2", "2.2.7"])
def test_an_older_java_client(serve, release):
    jars = fetched("old_client", f"-Drelease={release}")
    assert run(serve(), "old_client/OldClient.java", jars) == OLD_CLIENT_SEES


def test_asynchbase(serve):
    server = serve(mount=True)
    server.sandbox.sh("rowfs create mnt/t d splits=keys:m")
    seen = run(server, "asynchbase/AsyncClient.java", fetched("asynchbase"))
    assert seen == "get m=12\nif 0 false\nif 1 true\nscan a=1\nscan m=12\nscan z=3\n"
