"""Views: what they cost, what they refuse, deleting through them, and the past."""

import errno
import itertools
import os
import re
import signal
import subprocess

import pytest

from harness import CLUSTER, FAILS, wait_until

PEOPLE = """
rowfs import t - 2>/dev/null <<END
row,d:age,d:city,e:note
u1,36,London,first
u2,9,Paris,
u3,100,London,
v1,,Oslo,last
END
"""


def load(fs, table, rows):
    """Keys are r0000000 and on; d:n is a permutation of their numbers."""
    fs.sh(f"""
        awk 'BEGIN {{
            print "row,d:n,e:pad"
            for (i = 0; i < {rows}; i++) printf "r%07d,%d,%040d\\n", i, i * 7919 % {rows}, i
        }}' | rowfs import {table} -
    """)


def blocks(fs, script, out=None):
    """How many blocks a script touches, from disk or cache."""
    before = fs.values(".stats")
    fs.sh(script, out)
    after = fs.values(".stats")
    return sum(after[key] - before[key] for key in ("blocks_read", "cache_hits"))


@pytest.mark.embedded
def test_bounds_columns_and_limits_spare_reads(fs):
    load(fs, "small", 1000)
    load(fs, "large", 50_000)
    whole = blocks(fs, "cat large/.jsonl | wc -l", "50000\n")
    for script, out in [
        ("ls {}/.prefix/r000050 | wc -l", "10\n"),
        ("ls {}/.after/r0000500/.limit/20 | wc -l", "20\n"),
        ("cat {}/.after/r0000500/.limit/20/.csv | wc -l", "21\n"),
        ("ls {}/.reverse/.limit/1 | wc -l", "1\n"),
        ("cat {}/.where/d:n=0/.limit/1/.jsonl | wc -l", "1\n"),
    ]:
        small, large = (blocks(fs, script.format(table), out) for table in ("small", "large"))
        assert 0 < large <= 2 * small + 8 and large < whole / 10, script

    narrow, wide = (blocks(fs, f"cat large/.columns/{family}/.jsonl >/dev/null") for family in "de")
    assert narrow < wide < whole and narrow + wide <= whole + 8
    assert blocks(fs, "cat large/.before/1000/.count", "0\n") == 0


@pytest.mark.embedded
def test_a_long_listing_is_one_pass_even_with_a_stat_of_every_row(fs):
    load(fs, "t", 20_000)
    one_pass = blocks(fs, "cat t/.jsonl >/dev/null")
    by_number = sorted(range(20_000), key=lambda i: i * 7919 % 20_000)
    for view, numbers in [
        (".order/d:n", by_number),
        (".skip/9000", range(9000, 20_000)),
        (".reverse/.skip/1/.limit/768", range(19_998, 19_230, -1)),
    ]:
        expected = "".join(f"r{number:07}\n" for number in numbers)
        assert blocks(fs, f"ls -U t/{view}", expected) < 2 * one_pass
    assert blocks(fs, "ls -l t/.order/d:n/.limit/200 | wc -l", "201\n") < 60 * one_pass


def test_a_page_follows_writes_at_once(fs):
    """Unless finding it took 50 ms, as it can on a busy machine. So this tries more than once."""
    fs.sh(PEOPLE)
    script = """
        echo 'del w' > t/.batch
        test -d t/.order/d:age/.limit/1/u2
        echo 'put w/d:age 1' > t/.batch
        test ! -e t/.order/d:age/.limit/1/u2 || echo stale
        cat t/.order/d:age/.limit/1/w/d:age
    """
    wait_until(lambda: fs.sh(script) == "1", "a row leaves the page at once")


def test_explain_names_the_plan(fs):
    fs.sh("rowfs create t d e splits=keys:g,p")
    fs.sh(
        "cat t/.explain",
        "full scan\ntable: t\nregions: 3 of 3\n" + "columns read: all\norder: by key, ascending\n",
    )
    for view, lines in {
        ".prefix/h": ["range scan", "keys: from 'h' up to 'i'", "regions: 1 of 3"],
        ".from/h/.reverse": ["regions: 2 of 3", "order: by key, descending"],
        ".from/h/.to/h%00": ["point lookup", "keys: 'h'"],
        ".prefix/a/.prefix/b": ["no scan: nothing can match"],
        ".columns/e/.where/d:n>5": ["columns read: e:*, d:n", "filter: d:n > '5' as numbers"],
        ".since/5/.before/9": ["versions: from 5 up to 9"],
        ".limit/3": ["limit: 3, which ends the scan"],
        ".limit/3/.order/d:n": ["limit: 3, after the sort"],
    }.items():
        assert set(lines) <= set((fs / f"t/{view}/.explain").read_text().splitlines()), view


def test_a_bad_segment_is_refused_with_its_reason(fs):
    fs.sh("rowfs create t d; echo 'put r/d:q aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab' > t/.batch")
    for path, reason in {
        ".limit/-1": "takes a number of rows",
        ".skip/ten": "takes a number of rows",
        ".where/d:q": "compares nothing",
        ".where/city=x": "FAMILY:QUALIFIER",
        ".where/nope:q=x": "nope",
        ".where/d:q~(": "not valid PCRE2",
        ".where/d:q~^(a+)+$": "backtrack",
        ".columns/d,,d": "family",
        ".order/d:a/.order/d:b": "only one .order",
        ".since/2023-02-29": "is not a time",
    }.items():
        fs.refused(f"cat 't/{path}/.count'", errno.EINVAL, reason)
    fs.refused("cat t/.sum/total", errno.EINVAL, "such as d:total")


def test_a_view_cannot_be_written(fs):
    fs.sh(PEOPLE)
    for script in ["echo x > u1/d:age", "rm u1/d:age", "mkdir u9", "echo {} > u1/.json"]:
        fs.refused(script, errno.EROFS, cwd="t/.prefix/u")


def test_a_shortened_name_works_as_an_argument(fs):
    long = "k" * 300
    (fs / "t").mkdir()
    (fs / "t/.batch").write_text("".join(f"put {long}{n}/d:{long} {n}\n" for n in (1, 2, 3)))
    first, *rest = os.listdir(fs / "t")
    [column] = os.listdir(fs / "t" / first)
    assert os.listdir(fs / "t/.after" / first) == rest
    assert (fs / "t/.after" / first / ".sum" / column).read_text() == "5\n"
    assert os.listdir(fs / f"t/.where/{column}>1") == rest


def test_delete_removes_the_rows_shown_whole(fs):
    fs.sh(PEOPLE)
    for view in [".columns/d", ".since/0", ".at/1d"]:
        fs.refused(f"echo delete > t/{view}/.ctl", errno.EINVAL, "whole rows")
    fs.refused("echo truncate > t/.prefix/u/.ctl", errno.EINVAL, "only 'delete'")
    fs.sh("ls t", "u1\nu2\nu3\nv1\n")
    fs.sh("cat t/u1/e:note; echo delete > t/.where/d:city=London/.order/d:age/.limit/1/.ctl")
    fs.sh("test ! -e t/u1/e:note; ls t", "u2\nu3\nv1\n")

    load(fs, "many", 3000)
    fs.sh("echo delete > many/.skip/500/.ctl; cat many/.count", "500\n")


@pytest.mark.embedded
def test_delete_spares_a_row_that_stopped_matching(fs):
    load(fs, "t", 40_000)
    deleting = fs.spawn("echo delete > 't/.where/d:n>=0/.ctl'")
    wait_until(lambda: "r0000000" not in os.listdir(fs / "t/.limit/1"), "deleting began")
    # The transaction fails if the delete got there first.
    rescue = "begin\nexpect r0039999/d:n 32081\nput r0039999/d:n -1\ncommit\n"
    status = fs.sh("rowfs batch t || echo $?", stdin=rescue)
    assert deleting.wait() == 0
    fs.sh("ls t", {"": "r0039999\n", "3\n": ""}[status])


def test_ages_and_dates_choose_versions(fs):
    fs.sh("""
        mkdir t; now=$(date +%s)
        printf 'put r/d:q/%s %s\\n' 1709164800000 leap $((now - 7200))000 old > t/.batch
        echo 'put r/d:q new' > t/.batch
    """)
    for view, values in {
        ".since/1h": "new",
        ".at/1h": "leap old",
        ".since/3h/.before/1h": "old",
        ".at/2024-02-29": "leap",
        ".before/2024-02-29T01:00+01:00": "",
        ".before/1969-07-20": "",
        ".since/1969-07-20": "leap old new",
    }.items():
        fs.sh(f"cut -f2 t/{view}/.cells | xargs", values + "\n")


def test_at_undoes_deletes_that_are_kept(fs):
    fs.sh(f"rowfs create t d d:keep_deleted={'forever' if CLUSTER else '1d'}")
    fs.sh("echo 'put r/d:q/5 kept' > t/.batch; rm -r t/r")
    fs.sh("ls t/.before/1h; ls t/.at/1h; cat t/.at/1h/r/d:q", "r\nkept")
    fs.sh("cat t/.at/1h/.cells > t/.import; cat t/r/d:q", "kept")


@pytest.mark.embedded
def test_snapshots_are_listed_browsed_restored_and_dropped(fs):
    fs.sh(PEOPLE)
    before = fs.sh("echo index=d:city > t/.schema; echo snapshot monday > t/.ctl; cat t/.cells")
    after = fs.sh("rm -r t/u1; echo Rome > t/u2/d:city; echo major_compact > t/.ctl; cat t/.cells")
    fs.remount()

    fs.sh("ls t/.snapshots", "monday\n")
    fs.sh("cat t/.snapshots/monday/.cells", before)
    fs.sh("cat t/.snapshots/monday/u2/d:city", "Paris")
    fs.sh("ls t/.where/d:city=London/.snapshots/monday", "u1\nu3\n")
    fs.refused("ls t/.snapshots/tuesday", errno.ENOENT)
    fs.refused("echo x > t/.snapshots/monday/u2/d:city", errno.EROFS)
    fs.refused("echo delete > t/.snapshots/monday/.ctl", errno.EROFS, "never changes")

    fs.sh("echo restore monday > t/.ctl; cat t/.cells", before)
    fs.sh("cat t/u2/d:city", "Paris")
    [undo] = set(os.listdir(fs / "t/.snapshots")) - {"monday"}
    fs.sh(f"cat 't/.snapshots/{undo}/.cells'", after)
    fs.sh("echo drop_snapshot monday > t/.ctl; ls t/.snapshots", undo + "\n")
    fs.sh("cat t/.snapshots/monday/.count", status=FAILS)


@pytest.mark.embedded
def test_ages_in_a_snapshot_count_from_when_it_was_taken(fs):
    fs.sh("mkdir t; printf 'put r/d:q x\\n' > t/.batch; echo snapshot s > t/.ctl")
    wait_until(lambda: not os.listdir(fs / "t/.since/1s"), "the cell is a second old")
    fs.sh("ls t/.snapshots/s/.since/1s; ls t/.since/1s/.snapshots/s", "r\nr\n")


def interrupt(fs, command, view):
    """Sends Ctrl-C once the command has begun to scan the view, which it knows as $V."""
    scans = fs.values(".stats")["scans"]
    process = fs.spawn(command, env={"V": view}, stdout=subprocess.DEVNULL)
    wait_until(lambda: fs.values(".stats")["scans"] > scans, "the scan began")
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(20) in (-signal.SIGINT, 128 + signal.SIGINT)


@pytest.mark.embedded
def test_ctrl_c_ends_a_scan_that_would_take_minutes(fs):
    rows = "".join(f"put {n:05}/d:q {'a' * 20}b\n" for n in range(0, 99_999, 2))
    fs.sh("rowfs create t d splits=decimal:4; rowfs batch t", stdin=rows)
    for command in [
        'cat "$V/.count"',
        'ls "$V/.order/d:q"',
        'rowfs export "$V"',
        'echo delete > "$V/.ctl"',
    ]:
        interrupt(fs, command, "t/.where/d:q~^(a+)+$")
    fs.sh("cat t/.count", "50000\n")


@pytest.mark.embedded
def test_ctrl_c_ends_one_slow_match_of_a_long_value(fs):
    fs.sh("mkdir -p t/r")
    (fs / "t/r/d:q").write_text("a" * 500_000 + "!z")
    fs.sh("ls 't/.where/d:q~a!z$'; ls 't/.where/d:q~az'", "r\n")
    interrupt(fs, 'cat "$V/.count"', "t/.where/d:q~(?=a*[bc])")


def test_branches_and_atomic_groups_match_as_in_python(fs):
    values = [
        "".join(letters) for n in range(1, 6) for letters in itertools.product("xy-", repeat=n)
    ]
    rows = (f"put {n:03}/d:q {value}\n" for n, value in enumerate(values))
    fs.sh("mkdir t; rowfs batch t", stdin="".join(rows))
    for pattern in ["(?:xy|x)[^-]+.", r"(?>\w+?)\b", r"(?>[^-]+?\S)y+", "x?(?:y)?+x"]:
        count = sum(bool(re.search(pattern, value)) for value in values)
        assert (fs / f"t/.where/d:q~{pattern}/.count").read_text() == f"{count}\n", pattern


def test_a_pattern_finds_the_same_wherever_it_lies_in_a_long_value(fs):
    places = [*range(1016, 1030), *range(3066, 3076), 4000]
    rows = (f"put {n:04}/d:q {'x' * n}张三{'x' * (4000 - n)}\n" for n in places)
    fs.sh("mkdir t; rowfs batch t", stdin="".join(rows))
    for pattern, count in {
        "x张三": len(places),
        "(?<=张)三": len(places),
        "(?<=三)$": 1,
        "^张": 0,
        "^.{1,9}张": 0,
        r"\G三": 0,
        "(?<!x)张": 0,
        "(?<![x张三])[^x]": 0,
    }.items():
        assert (fs / f"t/.where/d:q~{pattern}/.count").read_text() == f"{count}\n", pattern
