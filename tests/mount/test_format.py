"""A data directory of every format version opens whole. tests/fixtures/make wrote them."""

import re
import shutil

import pytest

from harness import TOP

pytestmark = pytest.mark.embedded

FIXTURES = sorted((TOP / "tests/fixtures").glob("format-*"))
PLAIN_ROWS = "".join(f"n{i:03}/a:q/1\tthe same value in every row\n" for i in range(1, 100))


def read_everything(fs):
    fs.sh(
        "cat t/.to/z/.cells",
        "k%00%FF/a:%2F/10\tten\nk%00%FF/a:%2F/15\tbackdated\nk%00%FF/a:%2F/30\tthirty\n"
        + PLAIN_ROWS,
    )
    fs.sh("cat t/z/a:log; ls t/z/.versions/a:log | wc -l", "one\ntwo\n2\n")
    fs.sh("stat -c %.1Y t/z/b:city; stat -c %a t", "1000000000.5\n751\n")
    fs.sh("cat t/.at/5/row/a:q t/.at/5/column/a:q", "deleteddeleted")
    fs.sh("cat t/.snapshots/first/{.count,row/b:city}", "103\nOslo")
    fs.sh("cd t/.where/b:city=Lima; ls; grep -q 'index scan' .explain", "z\n")
    fs.sh("ls notes/.search/STRASSE notes/.search/東京 | grep -cx a", "2\n")
    fs.sh("cd 'notes/.where/d:n>9.75'; ls; grep -q 'index scan' .explain", "b\n")
    fs.sh("cat salted/.cells", "s1/d:q/5\tfirst\ns2/d:q/5\tsecond\n")
    fs.sh("cut -f1 t/.regions", "start\n\nm\nn050\n")
    assert fs.values(".settings")["cache_size"] == "8M"
    assert fs.values("t/.schema")["a:bloom"] == "rowcol"


def read_what_format_2_added(fs):
    rows = ("filed", "later", "logged")
    fs.sh("cat kept/.cells", "".join(f"{row}/d:q/50\tv\n" for row in rows))
    fs.sh("cat kept/.at/34/.cells", "".join(f"{row}/d:q/30\tv\n" for row in rows))
    fs.sh("cat kept/.at/44/.cells", "".join(f"{row}/d:q/40\tv\n" for row in rows))
    for row in rows:
        fs.sh(
            f"for t in $(cat fed/{row}/d:times); do wc -l < past/.at/$t/{row}/d:q; done",
            "1\n2\n3\n4\n",
        )
    fs.sh("ls past", "later\nlogged\n")
    fs.sh("grep -cP '/d:q/\\d+\\tlease\\texpires=4\\d{12}$' fed/.cells", "3\n")
    fs.sh(
        'head -18 fed/.feed/oldest | jq -j \'.op[:1], if .expires then "e" else "" end\'',
        "ppepaaa" * 3,
    )
    fs.sh("cat imported/.header copied/.csv", "d:n,id,d:name\nrow,d:n,d:name\nu1,1,Ada\n")
    fs.sh("grep -c '^rowfs_last_backup_timestamp_seconds [1-9]' .metrics", "1\n")
    assert fs.values("notes/.schema")["type/d:count"] == "integer"
    assert fs.values("kept/.schema")["hbase/OWNER"] == "ada"


def test_the_current_format_has_a_fixture():
    header = (TOP / "engine/local/disk/header.h").read_text()
    current = int(re.search(r"FORMAT_VERSION = (\d+)", header)[1])
    assert [path.name for path in FIXTURES] == [f"format-{n}" for n in range(1, current + 1)]


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_a_fixture_opens_whole(sandbox, fixture):
    data = shutil.copytree(fixture, sandbox.path / "old")
    sandbox.sh("rowfs check old", "")
    readers = [read_everything, read_what_format_2_added][: FIXTURES.index(fixture) + 1]
    fs = sandbox.mount("ro", data=data)
    for read in readers:
        read(fs)
    fs.remount()
    fs.sh("for table in */; do echo major_compact > $table/.ctl; done")
    fs.remount()
    for read in readers:
        read(fs)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def format_of(folder):
    return int.from_bytes((folder / "MANIFEST").read_bytes()[8:12], "little")


def test_only_a_mount_for_writing_upgrades(sandbox):
    data = shutil.copytree(FIXTURES[0], sandbox.path / "old")
    sandbox.sh("rowfs check old; rowfs salvage old saved")
    fs = sandbox.mount("ro", data=data)
    fs.sh('rowfs backup . "$S/copy"')
    fs.stop()
    assert contents(data) == contents(FIXTURES[0])
    assert "upgraded" not in fs.log

    fs.remount()
    assert format_of(data) == len(FIXTURES)
    fs.remount()
    assert fs.log.count(f"from format 1 to format {len(FIXTURES)}") == 1
    for copy in (sandbox.scratch / "copy", sandbox.path / "saved"):
        assert format_of(copy) == len(FIXTURES)
        read_everything(sandbox.mount(data=copy))


def test_a_copy_in_a_fixture_still_knows_its_source(sandbox):
    fs = sandbox.mount(data=shutil.copytree(FIXTURES[1], sandbox.path / "old"))
    fs.sh(
        "rowfs copy imported copied 2>&1", "copied: copied (versions: 2; written: 0; deletes: 0)\n"
    )
