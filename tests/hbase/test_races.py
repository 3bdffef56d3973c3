"""What another client, or another caller, does between a mount's read and its write."""

import contextlib
import errno
import os
import subprocess

import pytest


@pytest.fixture
def far(fs, sandbox, relay):
    """A second mount, whose calls the relay can hold up while `fs` acts."""
    fs.sh("rowfs create t d e auto_families=true; printf 'put r/d:a 1\\nput r/d:z 1\\n' > t/.batch")
    return sandbox.mount(data=relay.address)


@pytest.mark.parametrize(
    "change",
    ["echo d:versions=9 > t/.schema", "echo drop_family e > t/.ctl", "echo x > t/r/f:q"],
    ids=["alter", "drop", "add"],
)
def test_changing_a_family_keeps_one_that_was_just_added(fs, far, relay, change):
    altering = "modifyTable modifyColumnFamily deleteColumnFamily addColumnFamily"
    relay.once(altering, lambda: fs.sh("echo kept > t/r/new:q"))
    before = far.sh("cat t/.schema")
    far.sh(change)
    assert far.sh("grep -v ^new: t/.schema") != before
    far.sh("cat t/r/new:q", "kept\n")


def test_the_guard_is_on_the_column_that_changes(fs, far, relay):
    relay.once("checkAndMutate", lambda: fs.sh("echo 'put r/d:z 50' > t/.batch"))
    statement = """update t set "d:z" = "d:z" + "d:a" where row = 'r'"""
    far.sh('rowfs sql . "$Q"; cat t/r/d:z', "51", env={"Q": statement})


def test_a_view_spares_a_row_that_stops_matching_as_it_is_deleted(fs, far, relay):
    fs.sh("printf 'put %s 1\\n' s/d:a s/d:z u/d:a > t/.batch")
    relay.once("checkAndMutate", lambda: fs.sh("echo 'put r/d:a 2' > t/.batch"))
    far.sh("echo delete > t/.where/d:a=1/.where/d:z=1/.ctl; ls t", "r\nu\n")


def test_rmdir_loses_no_write_of_its_own_mount(far, relay):
    far.sh("rm -r t/r")
    batch = os.open(far / "t/.batch", os.O_WRONLY)
    writers = []

    def write_meanwhile():
        writers.append(
            far.sandbox.spawn("echo 'put r/d:a x'", stdout=batch, stderr=subprocess.PIPE)
        )
        with contextlib.suppress(subprocess.TimeoutExpired):
            writers[0].wait(0.5)

    try:
        relay.once("disableTable", write_meanwhile)
        far.sh("rmdir t")
        assert os.strerror(errno.ENOENT) in writers[0].communicate()[1].decode()
    finally:
        os.close(batch)
