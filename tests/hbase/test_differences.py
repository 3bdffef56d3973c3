"""A cluster beside the embedded engine: what is the same, and what is refused."""

import errno
import random
import re

import pytest
from relay import method_of

ROWS = ["a", "b%00", "张三"]
COLUMNS = ["d:x", "d:y'", "e:x", "d:"]

# The durability field of a TAppend, TIncrement, TPut or TDelete.
FSYNC_WAL = re.compile(rb"\x08\0[\x04-\x07]\0\0\0\x04")
NO_ROWS = b"\x0f\0\x02\x0c\0\0\0\0\0"

# Versions from a clock differ between two runs, so each is shown only as being one.
SHOW = r"""
    find t | sort
    sed -E 's,/[0-9]{13}\t,/clock\t,' t/.cells
    cat t/.count t/.jsonl t/.reverse/.limit/2/.csv t/.where/d:x=3/.tsv t/.at/5/.cells
    cat t/.sum/d:x 2>&1 || echo 'a binary counter has no sum'
"""


@pytest.fixture
def local(sandbox):
    return sandbox.mount(data=sandbox.path / "embedded")


def random_command(rng):
    row = rng.choice(ROWS)
    cell, other = (f'"t/{row}/{column}"' for column in rng.sample(COLUMNS, 2))
    column, value, version = rng.choice(COLUMNS), rng.randrange(5), rng.randrange(1, 9)
    return rng.choice(
        [
            f"mkdir -p t/{row} && echo {value} > {cell}",
            f"mkdir -p t/{row} && echo {value} > {cell}",
            f"echo {value} >> {cell}",
            f": > {cell}",
            f"truncate -s 1 {cell}",
            f"sed -i s/{value}/7/ {cell}",
            f"cp {cell} {other}",
            f"mv {cell} {other}",
            f"rm {cell}",
            f"rm -r t/{row}",
            f'rm "t/{row}/.versions/{column}/{version}"',
            f'echo "put {row}/{column}/{version} {value}" > t/.batch',
            f'echo "put {row}/{column}/{version} {value}" > t/.batch',
            f'echo "incr {row}/{column}" > t/.batch',
            f'echo "incr64 {row}/{column} {value - 1}" > t/.batch',
            f'echo "del {row}/d" > t/.batch',
            f"""echo '{{"d:x":null,"e:x":{value}}}' > t/{row}/.json""",
        ]
    )


@pytest.mark.parametrize("seed", [1, 2])
def test_the_same_history_gives_the_same_tree(fs, local, seed):
    rng = random.Random(seed)
    steps = [f"({random_command(rng)}) 2>/dev/null && echo ok || echo no" for _ in range(150)]
    script = "\n".join(step + (SHOW if n % 10 == 9 else "") for n, step in enumerate(steps))
    script = "rowfs create t d e\n" + script

    ours = local.sh(script)
    assert ours.count("ok\n") > len(steps) / 2
    assert fs.sh(script).splitlines() == ours.splitlines()


def test_moving_is_one_pipe_either_way(fs, local):
    local.sh(r"""
        rowfs create t d e
        printf 'put\t%%00%%FF/d:%%0A/7\t\\x00\\xff\nput r/e:q/1 old\nput r/e:q/2 new\n' > t/.batch
        seq 3000 | sed 's,.*,put k&/d:n &,' | rowfs batch t
    """)
    local.sh(f"rowfs export t --format cells | rowfs import {fs / 't'} -")
    fs.sh(f"rowfs export t --format cells | rowfs import {local / 'back'} -")
    cells = local.sh("cat t/.cells")
    assert cells.count("\n") == 3003
    fs.sh("cat t/.cells", cells)
    local.sh("cat back/.cells", cells)


def test_durability_sync_asks_for_an_fsync_with_every_change(fs, sandbox, relay):
    synced = sandbox.mount("durability=sync", data=relay.address)
    synced.sh("printf 'id,a\\nr,1\\ns,2\\n' | rowfs import t -; echo x > t/r/d:b; rm -r t/s")
    synced.sh("printf 'incr r/d:a\\nbegin\\ndel r/d:b\\nput r/d:c 3\\ncommit\\n' > t/.batch")
    synced.sh("printf 'incr64 s/d:n\\ndel s\\nappend r/d:c 4\\n' > t/.batch")
    fs.sh("cat t/.jsonl", '{"row":"r","d:a":"2","d:c":"34"}\n')

    methods = set("putMultiple deleteMultiple checkAndMutate mutateRow increment append".split())
    changes = [request for request in relay.requests if method_of(request) in methods]
    assert set(map(method_of, changes)) == methods
    assert all(FSYNC_WAL.search(request) or request.endswith(NO_ROWS) for request in changes)


def test_salt_is_invisible_in_the_mount_and_spreads_the_rows(fs, java):
    fs.sh("rowfs create t d salt=4; seq 100 199 | sed 's,.*,put &/d:n &,' | rowfs batch t")
    fs.remount()
    fs.sh("ls -U t | cmp - <(seq 100 199); cat t/150/d:n t/.from/190/.count", "15010\n")
    assert {cell[0][0] for cell in java.cells("t")} == {0, 1, 2, 3}


def test_a_transaction_on_one_row(fs):
    lines = "begin\nexpect r/d:n 1\nput r/d:n 2\ndel r/d:old\ncommit\n"
    fs.sh("mkdir -p t/r; echo 1 > t/r/d:n; echo x > t/r/d:old")
    fs.sh("rowfs batch t", stdin=lines)
    fs.sh("rowfs batch t", stdin=lines, status=3)
    fs.sh("cat t/r/.json", '{"row":"r","d:n":"2"}\n')


def test_what_a_cluster_cannot_do_is_refused_whole(fs):
    fs.sh("mkdir -p t/r; echo 1 > t/r/d:n")
    before = fs.sh("cat t/.cells t/.schema")
    for script, reason in [
        (r"printf 'begin\nput a/d:n 1\nput b/d:n 1\ncommit\n' > t/.batch", "several rows"),
        (r"printf 'begin\nabsent r/d:a\nabsent r/d:b\ndel r\ncommit\n' > t/.batch", "one column"),
        ("echo snapshot s > t/.ctl", "snapshots"),
        ("echo major_compact > t/.ctl", "HBase shell"),
        ("echo history=1d > t/.schema", "history="),
        ("echo revert 1h > t/.ctl", "incomplete"),
        ("echo index=d:n > t/.schema", "index"),
        ("echo search=d:n > t/.schema", "index"),
        ("echo handlers=2 > .settings", "-o"),
        ("head -c 0 t/.changes", "cluster"),
        ("mv t u", "rename"),
    ]:
        fs.refused(script, errno.EOPNOTSUPP, reason)
    fs.sh("cat t/.cells t/.schema", before)
