"""docs/examples/opensearch against a real server, installed under the prefix ROWFS_OPENSEARCH."""

import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from harness import TOP, wait_until

PREFIX = os.environ.get("ROWFS_OPENSEARCH")
SCRIPT = TOP / "docs/examples/opensearch"

pytestmark = [
    pytest.mark.embedded,
    pytest.mark.skipif(not PREFIX, reason="opt-in: see ROWFS_OPENSEARCH in docs/changes.md"),
]


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@pytest.fixture
def server(sandbox):
    """Its URL. It runs from a copy of its configuration, and ends with the sandbox."""
    home = sandbox.scratch / "opensearch"
    shutil.copytree(Path(PREFIX, "libexec/opensearch/config"), home / "config")
    options = home / "config/jvm.options"
    options.write_text(options.read_text().replace("logs/", f"{home}/"))
    Path(PREFIX, "libexec/opensearch/plugins").mkdir(exist_ok=True)  # the package lacks it
    port = free_port()
    (home / "config/opensearch.yml").write_text(
        f"discovery.type: single-node\nnetwork.host: 127.0.0.1\nhttp.port: {port}\n"
        f"transport.port: {free_port()}\npath.data: {home}/data\npath.logs: {home}/logs\n"
        "cluster.routing.allocation.disk.threshold_enabled: false\n"
    )
    # It refuses to run as root.
    become = ""
    if os.geteuid() == 0:
        sandbox.sh(f"chown -R nobody {home}")
        become = "setpriv --reuid=nobody --regid=nogroup --clear-groups"
    process = sandbox.spawn(
        f'exec {become} "$PREFIX/libexec/opensearch/bin/opensearch" > {home}/output 2>&1',
        env={
            "PREFIX": PREFIX,
            "OPENSEARCH_JAVA_HOME": f"{PREFIX}/lib/jvm",
            "OPENSEARCH_JAVA_OPTS": "-Xms256m -Xmx256m -XX:TieredStopAtLevel=1",
            "OPENSEARCH_PATH_CONF": f"{home}/config",
            "OPENSEARCH_TMPDIR": str(home),
        },
    )
    url = f"http://127.0.0.1:{port}"

    def is_up():
        assert process.poll() is None, (home / "output").read_text()
        health = ["curl", "-sf", f"{url}/_cluster/health"]
        return subprocess.run(health, capture_output=True, check=False).returncode == 0

    wait_until(is_up, "OpenSearch answers", timeout=180)
    return url


def test_an_outside_index_follows_a_table(fs, server):
    def find(query):
        env = {"SCRIPT": str(SCRIPT), "QUERY": query}
        output = fs.sh(f'"$SCRIPT" find t {server}/notes "$QUERY" || true', env=env)
        return sorted(line for line in output.splitlines() if line)

    def expect(query, *lines):
        wait_until(lambda: sync.poll() is not None or find(query) == sorted(lines), query)
        assert sync.poll() is None

    fs.sh("mkdir t; seq 1500 | sed 's|.*|put r&/doc:body filler&|' | rowfs batch t")
    fs.sh("mkdir t/n1; echo 'Notes by Ada Lovelace' > t/n1/doc:body")
    sync = fs.spawn(f'"$SCRIPT" sync t {server}/notes', env={"SCRIPT": str(SCRIPT)})
    expect("lovelase~", "n1/doc:body\tNotes by Ada Lovelace\\n")
    expect("filler999", "r999/doc:body\tfiller999")

    fs.sh(r"""mkdir 't/a%2F"b $(x)'; printf 'one\n"two"\\' > 't/a%2F"b $(x)/doc:body'""")
    expect("two", 'a%2F"b $(x)/doc:body\tone\\n"two"\\\\')
    fs.sh("echo and Babbage >> t/n1/doc:body; mv t/n1 t/n2")
    expect("ada AND babbage", "n2/doc:body\tNotes by Ada Lovelace\\nand Babbage\\n")

    fs.sh("echo truncate > t/.ctl")
    wait_until(lambda: '"count":0,' in fs.sh(f"curl -s {server}/notes/_count"), "all are deleted")
