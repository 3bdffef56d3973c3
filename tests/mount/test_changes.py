"""The change feed, and mirrors made from it."""

import errno
import json
import os
import re
import signal
import subprocess

import pytest

from harness import wait_until

pytestmark = pytest.mark.embedded


def changes_during(fs, name, script):
    """Dropping the table is what ends the feed."""
    with open(fs / "t" / name, "rb", buffering=0) as feed:
        fs.sh(f"{script}; rowfs drop t")
        return b"".join(iter(lambda: feed.read(50), b"")).decode()


def test_changes_are_batch_lines_in_the_order_of_commit(fs):
    fs.sh("mkdir t o; echo put old/d:q/1 before > t/.batch")
    script = r"""
        printf 'put\ta%%2Fb/d:q/5\tx\\ty\n' > t/.batch
        printf 'begin\nput t/r/d:q/6 1\nput o/r/d:q 2\ndel t/old/d:q/1\ncommit\n' > .batch
        printf 'append r/d:q/7 0\ndel r/d:q\ndel r/d\ndel r\n' > t/.batch
        echo truncate > t/.ctl"""
    assert changes_during(fs, ".changes", script).splitlines() == [
        "put\ta%2Fb/d:q/5\tx\\ty",
        "begin",
        "put\tr/d:q/6\t1",
        "del\told/d:q/1",
        "commit",
        "append\tr/d:q/7\t0",
        "del\tr/d:q",
        "del\tr/d",
        "del\tr",
        "del\ta%2Fb",
    ]


def test_changes_as_json(fs):
    script = r"""
        mkdir t/r; echo Ada > t/r/d:name; printf '\0' > t/r/d:bin
        printf 'del r/d:bin/1\ndel r/d\ndel r\n' > t/.batch"""
    fs.sh("mkdir t")
    found = [json.loads(line) for line in changes_during(fs, ".changes.jsonl", script).splitlines()]
    assert all(change.pop("version") > 10**12 for change in found[:2])
    assert found == [
        {"op": "put", "row": "r", "column": "d:name", "value": "Ada"},
        {"op": "put", "row": "r", "column": "d:bin", "value": {"base64": "AA=="}},
        {"op": "del", "row": "r", "column": "d:bin", "version": 1},
        {"op": "del", "row": "r", "family": "d"},
        {"op": "del", "row": "r"},
    ]


def test_a_shell_loop_reads_every_line(fs):
    script = """
        mkdir t; seq 5 | sed 's|.*|put r&/d:q/1 &|' > t/.batch
        exec 3< t/.changes.all; rowfs drop t
        while read -r _ _ value; do echo -n "$value"; done <&3"""
    fs.sh(script, "12345")


def test_an_open_feed_outlives_its_table(fs):
    script = """
        mkdir t; exec 3< t/.changes; echo put r/d:q/1 x > t/.batch; rowfs drop t
        stat --cached=never -L -c %h /dev/fd/3 > /dev/null; cat <&3"""
    fs.sh(script, "put\tr/d:q/1\tx\n")


def test_a_waiting_reader_wakes_and_can_be_interrupted(fs):
    fs.sh("mkdir t; echo put r/d:q/1 first > t/.batch")
    reader = fs.spawn("exec cat t/.changes.all", stdout=subprocess.PIPE)
    assert reader.stdout.readline() == b"put\tr/d:q/1\tfirst\n"
    fs.sh("echo put r/d:q/2 second > t/.batch")
    assert reader.stdout.readline() == b"put\tr/d:q/2\tsecond\n"
    reader.terminate()
    assert reader.wait(10) == -signal.SIGTERM


def test_a_mirror_made_under_concurrent_writes_ends_identical(fs):
    fs.sh("mkdir a b; seq 3000 | sed 's|.*|put r&/d:q &|' | rowfs batch a; mkdir a/log")
    loops = [
        "echo $i > a/r$((i % 9 + 1))/d:q",
        "{ echo one $i; echo two; } >> a/log/d:lines",
        "{ echo $i; /bin/echo b; echo c; } > a/log/e:amended",
        r"printf 'begin\nincr n/d:n\nput x%d/d:q x\ndel x%d\ncommit\n' $i $((i - 1)) > a/.batch",
        "mkdir a/m$i; echo 1 > a/m$i/d:q; echo 2 > a/m$i/d:q; mv a/m$i a/moved$i",
        "echo $i > a/log/d:v; echo $i > a/log/d:v; rm $(ls -d a/log/.versions/d:v/* | tail -1)",
    ]
    writers = [
        fs.spawn(f"i=0; until [ -e $S/stop ]; do i=$((i + 1)); {loop}; done") for loop in loops
    ]

    def transactions_reach(count):
        path = fs / "a/n/d:n"
        wait_until(lambda: path.exists() and int(path.read_text()) >= count, "writers progress")

    def has_caught_up():
        assert mirror.poll() is None, (fs / ".errors").read_text()
        return (fs / "b/.cells").read_bytes() == (fs / "a/.cells").read_bytes()

    transactions_reach(20)
    mirror = fs.spawn("cat a/.changes.all > b/.batch")
    wait_until((fs / "b/n/d:n").exists, "the mirror starts")
    transactions_reach(int((fs / "a/n/d:n").read_text()) + 200)
    (fs.scratch / "stop").touch()
    assert [writer.wait(60) for writer in writers] == [0] * len(writers)
    wait_until(has_caught_up, "the mirror is identical")

    for commands in ("snapshot s\ndrop_family d", "restore s", "truncate"):
        fs.sh("cat > a/.ctl", stdin=commands + "\n")
        wait_until(has_caught_up, f"the mirror follows {commands}")


def test_a_reader_that_falls_behind_gets_an_error_and_no_gap(fs):
    fs.sh("mkdir -p t/r")
    with open(fs / "t/.changes", "rb", buffering=0) as feed:
        fs.sh("echo first > t/r/d:q")
        assert re.fullmatch(rb"put\tr/d:q/\d+\tfirst\\n\n", feed.read(4096))
        for _ in range(9):
            (fs / "t/r/d:q").write_bytes(bytes(9 << 20))
        for _ in range(2):
            with pytest.raises(OSError, match=os.strerror(errno.EOVERFLOW)):
                feed.read(4096)
    assert ".changes.all" in (fs / ".errors").read_text()
