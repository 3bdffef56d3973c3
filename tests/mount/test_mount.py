"""rowfs mount and umount, as a daemon; and mount/quickstart."""

import errno
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import ROWFS, TOP, mount_points, wait_until

pytestmark = pytest.mark.embedded

PUT = "mkdir -p mnt/t/r; echo x > mnt/t/r/d:q"
GET = "cat mnt/t/r/d:q"


def daemon_of(data):
    """The process that has the data directory locked."""
    return int(subprocess.run(["fuser", data], capture_output=True, check=True).stdout)


def test_the_tree_is_usable_when_the_command_returns(sandbox):
    sandbox.sh(f"rowfs mount ./new/data ./mnt; {PUT}; {GET}", "x\n")
    sandbox.sh("findmnt -n -o FSTYPE,SOURCE mnt | xargs", f"fuse.rowfs {sandbox.path}/new/data\n")
    sandbox.sh("stat -c %a new/data; rowfs umount mnt/; ls mnt", "700\n")


def test_umount_returns_once_the_data_is_free(sandbox):
    sandbox.sh(
        f"""for i in 1 2 3 4 5; do
                rowfs mount data mnt; {PUT}; rowfs umount mnt
                flock --nonblock data true
            done
            cp -a data copy; rowfs mount copy mnt; {GET}; rowfs umount mnt""",
        "x\n",
    )


def test_odd_characters_in_both_paths(sandbox):
    sandbox.sh(
        r"""d='da ta,\x' m=$'m n\tt\\'
            rowfs mount "$d" "$m"; rowfs create "$m/t" d; ls "$m"
            rowfs mount "$d" other 2>&1 | grep -c 'already mounted on' || true
            rowfs umount "$m"; ls "$m" """,
        "t\n1\n",
    )


def test_the_daemon_lets_go_of_its_callers_files(sandbox):
    sandbox.sh("flock lock rowfs mount data mnt 3>&1 <&- | cat; flock --nonblock lock true")
    pid = daemon_of(sandbox.path / "data")
    assert os.readlink(f"/proc/{pid}/cwd") == "/"
    assert os.getsid(pid) == pid
    sandbox.sh("rowfs umount mnt")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_stops_it_cleanly_even_with_a_file_open(fs, number):
    fs.sh("mkdir -p t/r; echo x > t/r/d:q")
    holder = fs.spawn("exec 3< t/r/d:q; echo open; sleep 600", stdout=subprocess.PIPE)
    assert holder.stdout.readline() == b"open\n"
    fs.process.send_signal(number)
    fs.wait()
    assert fs.path not in mount_points()
    fs.remount()
    fs.sh("cat t/r/d:q", "x\n")


def test_mounting_again_clears_a_dead_mount(fs):
    fs.sandbox.sh(PUT)
    fs.kill()
    fs.sandbox.sh("rowfs create mnt/u", status=1, err="daemon has died")
    fs.sandbox.sh(f"rowfs mount data mnt; {GET}; rowfs umount mnt", "x\n", err="dead mount")
    assert fs.path not in mount_points()


def test_umount_clears_a_dead_mount(fs):
    fs.kill()
    fs.sandbox.sh("rowfs umount mnt; ls mnt", "")


def test_umount_refusals(fs):
    fs.sh("mkdir t; rowfs umount t", status=1, err=f"it lies in the mount at {fs.path}")
    fs.sh("rowfs umount .", status=1, err="in use")
    fs.sh("rowfs umount $S", status=1, err="not in a rowfs mount")
    fs.sh("ls", "t\n")


@pytest.mark.root
def test_umount_ends_a_daemon_that_a_copy_of_the_mount_keeps_alive(fs):
    fs.sandbox.sh("mkdir copy; mount --bind mnt copy; rowfs umount mnt; flock -n data true")
    fs.wait()


def test_a_second_mount_says_where_the_first_is(fs):
    advice = f"rowfs umount {fs.path}"
    fs.sandbox.sh("rowfs mount data other", status=1, err=advice)
    fs.sandbox.sh("rowfs mount data2 mnt", status=1, err=advice)
    fs.sandbox.sh(f"{PUT}; {GET}", "x\n")


def test_a_folder_that_holds_something_else_is_left_alone(sandbox):
    sandbox.sh("mkdir photos; echo x > photos/cat.jpg")
    sandbox.sh("rowfs mount photos mnt", status=1, err="empty")
    sandbox.sh("ls -A photos", "cat.jpg\n")
    sandbox.sh("rowfs mount data photos; rowfs umount photos", err="hidden until")


@pytest.mark.parametrize(
    ("arguments", "status", "reason"),
    [
        ("a a", 1, "overlap"),
        ("a/data a", 1, "overlap"),
        ("a a/mnt", 1, "overlap"),
        ("/etc/passwd mnt", 1, "is a file"),
        ("ftp://127.0.0.1 mnt", 1, "hbase://HOST:PORT"),
        ("-o coprocessor=missing.so data mnt", 1, "missing.so"),
        ("-o ro missing mnt", 1, "No such file"),
        ("-o bogus data mnt", 2, "no mount option 'bogus'"),
        ("-o cache_size=lots data mnt", 2, "cache_size"),
        ("-o cache_size data mnt", 2, "needs a value"),
        ("-o versions=5 data mnt", 2, ".schema"),
        ("-o conf=missing.xml data mnt", 1, "missing.xml: No such file"),
    ],
)
def test_mount_refusals(sandbox, arguments, status, reason):
    sandbox.sh(f"rowfs mount {arguments}", status=status, err=reason)
    assert not any(sandbox.path in point.parents for point in mount_points())


@pytest.mark.parametrize(
    "command", ["backup . copy", "backup . a/b/c", "mount data $S/mnt", "mount $S/data mnt/"]
)
def test_no_store_or_mount_point_is_made_inside_a_mount(fs, command):
    fs.sh(f"rowfs {command}", status=1, err="name a directory outside it")
    fs.sh("ls", "")


def test_read_only(fs):
    fs.sandbox.sh(PUT)
    fs.remount("ro")
    before = fs.sh("tar -c -C $DATA . | cksum")
    for script in ("echo y > t/r/d:q", "mkdir u", "rm t/r/d:q", "echo handlers=2 > .settings"):
        fs.refused(script, errno.EROFS)
    fs.sh("rowfs drop t", status=1, err="read-only")
    fs.sh("cat t/r/d:q; tar -c -C $DATA . | cksum", "x\n" + before)


def test_options_reach_the_tree_and_the_kernel(mount):
    fs = mount("versions,noexec", "ro,rw")
    fs.sh("mkdir -p t/r/d:q; echo x > t/r/d:q/7; find t -type f", "t/r/d:q/7\n")
    assert "noexec" in fs.sh("findmnt -n -o OPTIONS $MNT")


def test_stat_may_ask_for_the_time_of_birth(fs):
    fs.sh("stat -c '%w %F' . .", "- directory\n" * 2)


def test_an_idle_mount_sleeps(fs):
    def wakeups():
        statuses = (
            task.read_text() for task in Path(f"/proc/{fs.process.pid}").glob("task/*/status")
        )
        return [line for text in statuses for line in text.splitlines() if "ctxt_switches" in line]

    def stays_asleep():
        before = wakeups()
        fs.sandbox.sh("sleep 1.2")
        return wakeups() == before

    fs.sandbox.sh(PUT)
    wait_until(stays_asleep, "no thread wakes for longer than a second", timeout=20)


def test_quickstart(sandbox):
    env = {"ROWFS": str(ROWFS), "QUICKSTART": str(TOP / "mount/quickstart")}
    steps = sandbox.sh('"$QUICKSTART"', env=env)
    assert "already mounted" in sandbox.sh('"$QUICKSTART"', env=env)
    typed = "\n".join(line for line in steps.splitlines() if line.startswith("  "))
    assert sandbox.sh(typed).startswith("Ada\n")
    sandbox.sh('"$QUICKSTART" data "my mnt" > /dev/null; ls "my mnt"', "users\n", env=env)
    sandbox.sh('rowfs umount "my mnt"; "$QUICKSTART" data', status=2, err="Usage", env=env)
