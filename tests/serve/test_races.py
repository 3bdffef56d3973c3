"""A client and the mount, writing to the same cells at once."""

import itertools
import os
from concurrent.futures import ThreadPoolExecutor

from wire import DELETE, Client, region

ROWS = 1000
DELETE_COLUMN = 1


def test_the_feed_shows_all_that_a_dated_delete_takes(serve, sandbox):
    server = serve(mount=True)
    sandbox.sh("rowfs create mnt/t d d:versions=1000 d:keep_deleted=forever keep_changes=1d")
    client = Client(server.hbase)
    row = 0

    def put_beneath_the_deletes():
        batch = os.open(server.mnt / "t/.batch", os.O_WRONLY)
        for version in itertools.takewhile(lambda _: row < ROWS, itertools.cycle(range(1, 999))):
            os.write(batch, f"put r{row}/d:q/{version} v\n".encode())
        os.close(batch)

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(put_beneath_the_deletes)
        try:
            for row in range(ROWS):
                delete = {
                    1: f"r{row}",
                    2: DELETE,
                    3: {1: "d", 2: {1: "q", 3: 1000, 4: DELETE_COLUMN}},
                }
                for _ in range(3):
                    client.call("Mutate", {1: region("t,,1"), 2: delete})
        finally:
            row = ROWS
        writer.result()

    script = """
        echo 'put last/d:q/1 v' > mnt/t/.batch
        sed '/"row":"last"/q' mnt/t/.feed/oldest |
            jq -r 'select(.row) | "\\(.op) \\(.row)/d:q/\\(.version)"'
    """
    replayed = set()
    for change, name in map(str.split, sandbox.sh(script).splitlines()):
        (replayed.add if change == "put" else replayed.discard)(name)
    assert replayed == set(sandbox.sh("cut -f1 mnt/t/.cells").split())
