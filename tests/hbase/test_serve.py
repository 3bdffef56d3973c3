"""`rowfs serve` beside a real HBase, with HBase's own client."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from tests.serve.serving import Server

from harness import SERVED, TIMEOUT


@pytest.mark.skipif(SERVED, reason="it would compare rowfs serve with itself")
def test_random_calls_get_the_same_replies(sandbox):
    """The small flush size makes rowfs answer from store files too."""
    seeds = int(os.environ.get("SEEDS", "1"))
    port = Path(os.environ["HBASE_DIR"], "master.port").read_text().strip()
    server = Server(sandbox, ["-o flush_size=16K"])
    try:
        command = server.java_command("Differential", f"localhost:{port}", "1", str(seeds), "800")
        done = subprocess.run(command, capture_output=True, text=True, timeout=3 * TIMEOUT * seeds)
    finally:
        server.stop()
    assert done.returncode == 0, done.stdout + done.stderr[-2000:]

    count = {name: int(number) for name, number in re.findall(r"(\w+)=(\d+)", done.stdout)}
    assert count["compared"] > 2900 * seeds
    assert count["with_cells"] > count["compared"] / 2
    assert count["hbase_crashed"] < count["compared"] / 100
