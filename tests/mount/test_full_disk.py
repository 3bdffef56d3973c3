"""A store on a small tmpfs, which it fills itself or another program does."""

import errno

import pytest

from harness import FAILS

pytestmark = [pytest.mark.root, pytest.mark.embedded]

# Every echo that succeeds must have stored its value, and the one that fails nothing.
FILL = """
    value=$(head -c 45000 /dev/urandom | base64 -w 0)
    for n in {1..999}; do echo "$n $value" 2> $S/error > big/r/d:$n || break; done
    grep -q 'No space left on device' $S/error
    test ! -e big/r/d:$n
    for ((i = 1; i < n; i++)); do read -r got < big/r/d:$i; test "$got" = "$i $value"; done
    echo $((n - 1))
"""
STRANGER = 'cat /dev/zero >> "$DATA/../stranger" 2> /dev/null || :'


@pytest.fixture(params=["memstore_size=256M", "memstore_size=1M"])
def small(request, sandbox):
    sandbox.sh("mkdir disk; mount -t tmpfs -o size=8M none disk")
    fs = sandbox.mount(request.param, data=sandbox.path / "disk/data")
    fs.sh("mkdir -p big/r kept/r; echo old > kept/r/d:q; echo doomed > kept/r/d:doomed")
    yield fs
    fs.close()
    sandbox.sh('rowfs check disk/data; umount --lazy "$PWD/disk"')


def assert_full_but_alive(fs, size=2_000_000):
    fs.refused(f"printf %{size}s > kept/r/d:q", errno.ENOSPC)
    fs.sh("cat kept/r/d:q; rm kept/r/d:doomed; ls kept/r; cat kept/.count", "old\nd:q\n1\n")


def test_dropping_a_table_makes_room(small):
    assert int(small.sh(FILL)) * 60_000 > 4 << 20
    # A flush or compaction that is still running may give back all but the cells' own 4 MiB.
    assert_full_but_alive(small, size=4 << 20)
    small.sh("rowfs drop big; mkdir -p big/r")
    assert int(small.sh(FILL)) * 60_000 > 4 << 20


def test_removing_cells_makes_room(small):
    small.sh(FILL)
    small.sh("rm big/r/*; echo major_compact > big/.ctl")
    assert int(small.sh(FILL)) * 60_000 > 4 << 20


def test_writes_resume_when_a_stranger_gives_room_back(small):
    small.sh(STRANGER)
    small.sh(FILL)
    assert_full_but_alive(small)
    small.sh(
        'rm "$DATA/../stranger"; printf %2000000s > kept/r/d:q; wc -c < kept/r/d:q', "2000000\n"
    )


def test_a_table_can_be_dropped_with_no_room_at_all(small):
    small.sh(FILL)
    small.sh(STRANGER)
    small.sh("rowfs drop big; printf %500000s > kept/r/d:q; wc -c < kept/r/d:q", "500000\n")


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_it_mounts_again_with_no_room_at_all(small, end):
    count = small.sh(FILL)
    small.sh(STRANGER)
    getattr(small, end)()
    small.sh(STRANGER, cwd=small.scratch)
    small.remount(*small.options)
    small.sh("ls big/r | wc -l", count)
    small.sh("printf %2000000s > kept/r/d:q", status=FAILS)
    small.sh("rowfs drop big; echo new > kept/r/d:q; cat kept/r/d:q", "new\n")
