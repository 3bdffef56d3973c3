"""The mount beside HBase's own client."""

import errno
import os
import struct
import time

from harness import SERVED

EVERY_BYTE = bytes(range(256))


def test_java_reads_what_the_mount_wrote(fs, java):
    fs.sh("mkdir -p t/%00%FF%2F t/张三; echo Ada > t/张三/d:name; echo Bo > t/张三/d:name")
    (fs / "t/%00%FF%2F/d:%01'").write_bytes(EVERY_BYTE)
    fs.sh("echo 'incr64 n/d:hits -2' | rowfs batch t", "-2\n")
    versions = sorted(map(int, os.listdir(fs / "t/张三/.versions/d:name")))

    cells = java.cells("t")
    assert [(*cell[:3], cell[4]) for cell in cells] == [
        (b"\0\xff/", b"d", b"\1'", EVERY_BYTE),
        (b"n", b"d", b"hits", struct.pack(">q", -2)),
        ("张三".encode(), b"d", b"name", b"Bo\n"),
        ("张三".encode(), b"d", b"name", b"Ada\n"),
    ]
    assert [cells[3][3], cells[2][3]] == versions
    assert java("increment", "t", b"n", b"d", b"hits", struct.pack(">q", 7)) == ["5"]

    (description,) = java("describe", "t")
    assert "'NEW_VERSION_BEHAVIOR' => 'true'" in description
    assert description.count("{NAME =>") == 1


def test_the_mount_reads_what_java_wrote(fs, java):
    java("create", "t")
    java("put", "t", b"\0\xff/", b"d", b"\1'", EVERY_BYTE)
    java("put", "t", b".dot", b"d", b"", b"")
    java("increment", "t", b"n", b"d", b"hits", struct.pack(">q", 1 << 40))

    fs.sh("ls -U t", "%00%FF%2F\n%2Edot\nn\n")
    assert (fs / "t/%00%FF%2F/d:%01'").read_bytes() == EVERY_BYTE
    fs.sh("stat -c %s t/%2Edot/d: t/n/d:hits", "0\n8\n")
    fs.sh("echo 'incr64 n/d:hits' | rowfs batch t", f"{(1 << 40) + 1}\n")
    fs.refused("echo x > t/n/other:q", errno.EINVAL, "no family")


def test_default_delete_rules_do_not_show(fs, java):
    java("create", "t", "VERSIONS=100")
    fs.sh("mkdir t/r; for i in $(seq 40); do echo $i > t/r/d:many; done")
    fs.sh("ls t/r/.versions/d:many | wc -l", "40\n")
    fs.sh("cd t/r; echo a > d:f; for i in $(seq 40); do rm d:f; echo $i > d:f; done")
    fs.sh("cd t/r; mv d:f d:g; mv d:g d:f; cat d:f; sed -i s/4/5/ d:f; cat d:f", "40\n50\n")

    for _ in range(20):
        java("delete", "t", b"r")
        (fs / "t/.batch").write_text("put r/d:f x\n")
        assert [cell[2::2] for cell in java.cells("t")] == [(b"f", b"x")]


def test_altering_keeps_the_settings_that_rowfs_does_not_know(fs, java):
    java("create", "t", "COMPRESSION=GZ", "DATA_BLOCK_ENCODING=FAST_DIFF", "team=search")
    fs.sh("echo d:versions=9 > t/.schema; chmod 700 t")
    (description,) = java("describe", "t")
    for setting in ("VERSIONS => '9'", "'GZ'", "'FAST_DIFF'", "'team' => 'search'"):
        assert setting in description
    assert ("NEW_VERSION_BEHAVIOR" in description) == SERVED


def test_changes_by_others_show_within_cache_ttl(fs, java):
    java("create", "t")
    java("create", "doomed")
    java("put", "t", b"r", b"d", b"q", b"old")
    java("put", "t", b"gone", b"d", b"q", b"x")
    look = "ls . t; cat t/r/d:q; stat -c ' %s' t/r/d:q; ls -d t/gone t/gone/d:q doomed || true"
    fs.sh(look, ".:\ndoomed\nt\n\nt:\ngone\nr\nold 3\ndoomed\nt/gone\nt/gone/d:q\n")

    java("drop", "doomed")
    java("put", "t", b"r", b"d", b"q", b"longer")
    java("put", "t", b"new", b"d", b"q", b"x")
    java("delete", "t", b"gone")
    time.sleep(1.05)
    fs.sh(look, ".:\nt\n\nt:\nnew\nr\nlonger 6\n")


def test_a_write_of_many_rows_names_the_cell_that_it_cannot_replace(fs, java):
    java("create", "t")
    fs.sh(f"printf 'put r1/d:x 1\\nput r2%%00/d:x/{2**63 - 2} 1\\n' | rowfs batch t")
    before = java.cells("t")
    cause = "r2%00/d:x: the cell has had the highest version"
    for statement, row in [
        ("""update t set "d:x" = "d:x" + 1 where row > 'r1'""", "r2%00"),
        ("""insert into t(row, "d:x") values ('r1', 2), (x'723200', 2)""", "r1"),
    ]:
        stopped = f"stopped at the row '{row}', after writing 0 rows before it: {cause}"
        fs.sh("rowfs sql --each-row .", stdin=statement, status=1, err=stopped)
    lines = '{"row":"r1","d:x":2}\n{"row":{"base64":"cjIA"},"d:x":2}\n'
    fs.sh("rowfs import t - --format jsonl", stdin=lines, status=1, err=cause)
    assert java.cells("t") == before


def test_a_disabled_table_says_so(fs, java):
    java("create", "t")
    java("disable", "t")
    fs.refused("ls t", errno.EIO, "is disabled")


def test_a_disabled_table_does_not_hide_the_others(fs, java):
    java("create", "t")
    java("disable", "t")
    fs.sh("mkdir -p u/r; echo > u/r/d:q")
    for listing in (".schema", "select * from rowfs_columns;"):
        fs.sh(
            "rowfs sql . | cut -f 1,2",
            "t\trow\nu\trow\nu\td:q\n",
            stdin=f"{listing}\n",
            err="some columns of t may not be listed: the table t is disabled",
        )
    fs.sh("rowfs status .; cat .metrics .stats .status.html > /dev/null")


def test_a_scan_during_splits_gives_each_row_once(fs, java):
    keys = [f"{n:05}" for n in range(30000)]
    fs.sh("rowfs create t d splits=keys:10000,20000")
    fs.sh("rowfs import t -", stdin="id,v\n" + "".join(f"{key},{'x' * 200}\n" for key in keys))
    java("flush", "t")

    # The listing is under way, with most of its pages still to fetch, whenever a region splits.
    seen = []
    with os.scandir(fs / "t") as listing:
        for entry in listing:
            seen.append(entry.name)
            if len(seen) == 100:
                java("split", "t", b"05000")
    assert seen == keys

    readers = []
    for view, order in (("t", keys), ("t/.reverse", keys[::-1])):
        expected = fs.scratch / order[0]
        expected.write_text("\n".join(["row", *order, ""]))
        export = f"rowfs export {view} --format tsv | cut -f1 | cmp - {expected}"
        readers.append(fs.spawn(f"while :; do {export}; [ ! -e $S/done ] || exit 0; done"))
    java("split", "t", b"15000")
    java("split", "t", b"25000")
    (fs.scratch / "done").touch()
    assert [reader.wait() for reader in readers] == [0, 0]
    fs.sh("tail -n +2 t/.regions | cut -f1", "\n05000\n10000\n15000\n20000\n25000\n")
