"""Tables that applications made with HBase's Java client, which is also the oracle here."""

import errno
import io
import os
import re
import struct
import tarfile
import time
from urllib.parse import unquote_to_bytes

import pytest

from harness import SERVED, needs_hbase

USUAL = ["orders", "counters", "documents", "sessions", "events", "deleted"]
DAY_MS = 86_400_000
TOP = 2**63 - 1


@pytest.fixture(scope="module", autouse=True)
def tables(java):
    """See java/Applications.java. A test that changes a row leaves the table fit for the others."""
    names = USUAL if SERVED else [*USUAL, "loaded", "odd"]
    java("applications", *names)
    yield
    java("drop", *names)


def newest(cells):
    """{(row, column): value}"""
    return {(row, f + b":" + q): value for row, f, q, _, value in reversed(cells)}


def column(values, name):
    return {row: value for (row, found), value in values.items() if found == name}


def keys_in(listing):
    return [unquote_to_bytes(os.fsencode(name)) for name in listing.splitlines()]


def untar(archive):
    with tarfile.open(fileobj=io.BytesIO(os.fsencode(archive))) as tar:
        files = {m.name: tar.extractfile(m).read() for m in tar if m.isfile()}
    return {tuple(keys_in("\n".join(path.split("/")[1:]))): data for path, data in files.items()}


@pytest.mark.parametrize("table", [*USUAL, pytest.param("loaded", marks=needs_hbase("bulk loads"))])
def test_reads_agree_with_java(sandbox, java, table):
    types = sandbox.path / "types"
    types.write_text(f"[{table}]\ntype/d:cents=int64\n")
    fs = sandbox.mount(f"types={types}")
    values = newest(java.cells(table))
    cents = {row: struct.unpack(">q", v)[0] for row, v in column(values, b"d:cents").items()}
    dear = sorted(row for row in cents if cents[row] > 700)
    named = sorted(row for row, name in column(values, b"d:name").items() if name == b"name 3")
    assert 0 < len(dear) < len(cents) and named

    fs.sh("cat .count .sum/d:cents", f"{len(cents)}\n{sum(cents.values())}\n", cwd=table)
    assert keys_in(fs.sh("ls -U '.where/d:cents>700'", cwd=table)) == dear
    assert keys_in(fs.sh("ls -U '.where/d:name=name 3'", cwd=table)) == named

    statement = f"""select count(*), sum("d:cents") from {table} where "d:name" = 'name 3'"""
    answer = fs.sh('rowfs sql . "$Q" | tail -n 1', env={"Q": statement})
    assert re.findall(r"-?\d+", answer) == [str(len(named)), str(sum(map(cents.get, named)))]
    assert untar(fs.sh(f"tar c {table}")) == values


def everything(java, table):
    """The descriptor, less the table's name and rowfs's own attributes; regions; cells and TTLs."""
    settings = [line for line in java("settings", table) if not line.startswith("rowfs.")]
    return settings, java("regions", table), java.cells(table), java("ttls", table)


@pytest.mark.parametrize("table", USUAL)
def test_a_copy_there_and_back_is_the_same_table(sandbox, java, tag_gateway, fs, table):
    cluster = sandbox.mount(data=tag_gateway)
    local = sandbox.mount(data=sandbox.path / "embedded")
    log = cluster.sh(f"rowfs copy {table} {local / 't'} 2>&1")
    local.remount()
    assert local.sh("cat t/.cells") == cluster.sh(f"cat {table}/.cells")
    log += cluster.sh(f"rowfs copy {local / 't'} back 2>&1")

    assert everything(java, "back") == everything(java, table)
    unsure = [] if table == "sessions" else ["any cell TTLs"]
    assert re.findall("not kept: ([^,\n]*)", log) == unsure


def test_a_copy_between_clusters_is_the_same_table(fs, sandbox, java, tag_gateway):
    source = sandbox.mount(data=tag_gateway)
    source.sh(f"rowfs copy orders {fs / 'second'}")
    assert everything(java, "second") == everything(java, "orders")
    source.sh(f"rowfs copy orders {fs / 'second'}", err="written: 0; deletes: 0")

    # The marker that this leaves hides the version for good, so the copy has to say so.
    fs.sh('rm "second/$(ls second | head -n 1)/d:name"')
    source.sh(
        f"rowfs copy orders {fs / 'second'}", err=None if SERVED else "an earlier delete hides"
    )
    assert newest(java.cells("second")) == newest(java.cells("orders"))


def test_a_copy_fills_a_read_only_table_and_names_an_attribute_that_is_refused(fs, sandbox, java):
    local = sandbox.mount(data=sandbox.path / "embedded")
    local.sh("rowfs create t d hbase/READONLY=true d:hbase/COMPRESSION=ZIP")
    for value in (b"1", b"2"):
        (local / "t/.batch").write_bytes(b"put r/d:q %s\n" % value)
        local.sh(f"rowfs copy t {fs / 't'}", err="not kept: d:hbase/COMPRESSION=ZIP")
        assert newest(java.cells("t")) == {(b"r", b"d:q"): value}
        assert "READONLY=true" in java("settings", "t")


def test_the_schema_shows_and_sets_attributes(fs, java):
    lines = [
        "hbase/SPLIT_POLICY=org.apache.hadoop.hbase.regionserver.ConstantSizeRegionSplitPolicy",
        "hbase/team:owner=%20billing=50%25%20",
        "d:hbase-conf/RowPrefixBloomFilter.prefix_length=8",
        "d:hbase/BLOOMFILTER=ROWPREFIX_FIXED_LENGTH",
        "d:hbase/COMPRESSION=GZ",
        "d:hbase/DATA_BLOCK_ENCODING=FAST_DIFF",
        "d:hbase/NEW_VERSION_BEHAVIOR=false",
        "d:hbase/unit=1/100%20€",
        "empty:hbase/NEW_VERSION_BEHAVIOR=false",
    ]
    expected = [line for line in lines if not (SERVED and "NEW_VERSION_BEHAVIOR" in line)]
    assert fs.sh("grep hbase.*/ orders/.schema").splitlines() == expected
    fs.sh("rowfs create t d:hbase/COMPRESSION=GZ e:hbase/COMPRESSION=GZ hbase/team=a")
    assert {"d:COMPRESSION=GZ", "team=a"} <= set(java("settings", "t"))
    fs.sh(r"printf 'd:hbase/COMPRESSION=\ne:compression=none\nhbase/team=\n' > t/.schema")
    assert {"d:COMPRESSION=SNAPPY", "e:COMPRESSION=NONE"} <= set(java("settings", "t"))
    fs.sh("grep -c hbase.*/ t/.schema", "0\n", status=1)
    fs.refused("echo d:hbase/VERSIONS=2 > t/.schema", errno.EINVAL, "through versions")
    fs.refused("echo d:hbase/COMPRESSION=ZIP > t/.schema", errno.EINVAL, "ZIP")


def ttls(java, row):
    """{qualifier: (version, TTL)} for the row's cells that have one."""
    lines = (line.split("\t") for line in java("ttls", "sessions"))
    return {q: (int(version), int(ttl)) for key, q, version, ttl in lines if key == row}


def test_counters_and_appends_keep_a_ttl_that_the_gateway_hides(fs, java):
    fs.sh("echo incr64 r01/d:cents > .batch; echo append r01/d:name x > .batch", cwd="sessions")
    fs.sh("{ printf 2; printf 3; } >> sessions/r01/d:tries; cat sessions/r01/d:tries", "123")
    kept = {name: ttl for name, (_, ttl) in ttls(java, "r01").items()}
    assert kept == {"cents": DAY_MS + 1, "name": DAY_MS + 1, "tries": 2 * DAY_MS}


@pytest.mark.parametrize(
    ("row", "script", "name"),
    [
        ("r02", "mv r02/d:tries r02/d:moved", "moved"),
        ("r03", "mv r03/d:tries r03/d:user", "user"),
        ("r04", "echo incr r04/d:tries > .batch", "tries"),
        (
            "r05",
            r"printf 'begin\nappend r05/d:tries 1\nput r05/d:user x\ncommit\n' > .batch",
            "tries",
        ),
        ("r06", "touch r06/d:tries", "tries"),
    ],
    ids=["mv", "mv onto a cell", "incr", "transaction", "touch"],
)
def test_every_write_keeps_a_ttl_that_the_gateway_shows(
    sandbox, java, tag_gateway, row, script, name
):
    before = ttls(java, row)
    deadline = sum(before.pop("tries"))
    sandbox.mount(data=tag_gateway).sh(script, cwd="sessions")
    after = ttls(java, row)

    # The server numbers a counter's version, a moment after its TTL was worked out.
    assert 0 <= sum(after.pop(name)) - deadline < 5000
    assert after == before


def test_writes_to_a_mob_family(fs, java):
    before = newest(java.cells("documents"))
    fs.sh("printf more >> r00/d:body; mv r01/d:body r01/d:moved", cwd="documents")
    java("flush", "documents")
    after = newest(java.cells("documents"))
    assert after[b"r00", b"d:body"] == before[b"r00", b"d:body"] + b"more"
    assert after[b"r01", b"d:moved"] == before[b"r01", b"d:body"]
    fs.sh("stat -c %s documents/r00/d:body documents/r01/.versions/d:moved/[0-9]*", "6004\n6001\n")


def test_reversed_timestamps_can_be_opened_and_overwritten(fs, java):
    def names():
        return {c[3]: c[4] for c in java.cells("events") if (c[0], c[2]) == (b"r00", b"name")}

    before = names()
    for version, value in before.items():
        assert (fs / f"events/r00/.versions/d:name/{version}").read_bytes() == value
    fs.sh("printf 'name 9' > events/r00/d:name")
    assert names() == {max(before) + 1: b"name 9", **before}
    fs.sh("rm events/r00/d:name; printf 'name 8' > events/r00/d:name")
    assert list(names().values()) == [b"name 8"]


@needs_hbase("bulk loads")
def test_a_cell_at_the_latest_timestamp(fs, sandbox, java):
    assert (fs / f"loaded/r01/.versions/d:cents/{TOP}").read_bytes() == struct.pack(">q", 50)
    local = sandbox.mount(data=sandbox.path / "embedded")
    fs.sh(f"rowfs copy loaded {local / 't'}")
    assert local.sh("cat t/.cells") == fs.sh("cat loaded/.cells")
    fs.sh(f"rowfs copy {local / 't'} back", err="version 2^63 - 1")
    assert newest(java.cells("back")) == newest(java.cells("loaded"))

    before = java.cells("loaded")
    for line in ("put r01/d:cents x", "del r01/d:cents", "del r01", f"put r01/d:new/{TOP} x"):
        fs.refused(f"echo {line} > loaded/.batch", errno.ERANGE, "2^63 - 1")
    assert java.cells("loaded") == before


@needs_hbase("families that a mount cannot name")
def test_unnamed_families_are_never_left_out_in_silence(fs, sandbox, java):
    local = sandbox.mount(data=sandbox.path / "embedded")
    for script in ("cat odd/.cells", "cat odd/.csv", "ls odd/mixed", "cat odd/wide/.json"):
        fs.refused(script, errno.EOPNOTSUPP, "cannot name")
    for script in (
        "rowfs export odd",
        "rowfs sql . 'select * from odd'",
        f"rowfs copy odd {local / 't'}",
    ):
        fs.sh(script, status=1, err="'a=b'")
    fs.sh("rowfs sql . .schema", err="some columns of odd may not be listed")
    fs.sh("tar c odd/only > /dev/null", status=2)

    fs.sh("ls odd; cat odd/.count", "mixed\nonly\nplain\nwide\n4\n")
    fs.sh("ls odd/plain; ls odd/.columns/d/mixed", "d:cents\nd:name\n" * 2)
    assert (fs / "odd/mixed/d:name").read_bytes() == newest(java.cells("odd"))[b"mixed", b"d:name"]

    fs.sh("printf 'del mixed\ndel wide\n' > odd/.batch; echo delete > odd/.prefix/o/.ctl")
    assert {cell[0] for cell in java.cells("odd")} == {b"plain"}
    fs.sh("wc -l < odd/.cells", "2\n")


def test_incr64_beside_four_java_threads_loses_nothing_and_makes_one_call_each(
    sandbox, java, relay
):
    count = 200
    fs = sandbox.mount("cache_ttl=1h", data=relay.address)
    start = int(fs.sh("echo incr64 r00/d:cents | rowfs batch counters"))
    del relay.requests[:]

    java("start_counting", "counters", b"r00", b"d", b"cents")
    sums = fs.sh("rowfs batch counters", stdin="incr64 r00/d:cents 1000000\n" * count).split()
    theirs = int(java("stop_counting", "counters")[0])

    (total,) = struct.unpack(">q", newest(java.cells("counters"))[b"r00", b"d:cents"])
    assert total == start + theirs + count * 1_000_000
    assert len({int(value) % 1_000_000 for value in sums}) > 10, "Java counted meanwhile"
    on_rows = [method for method in relay.methods() if not re.search("Descriptors|Region", method)]
    assert on_rows == ["increment"] * count


def test_a_delete_marker_swallows_no_count(fs, sandbox, java):
    lines = "del r39/d:hits\n" + "incr64 r39/d:hits\n" * 3
    fs.sh("rowfs batch counters", "1\n2\n3\n" * 20, stdin=lines * 20)

    # A busy counter's versions, and so its marker, are ahead of the clock.
    ahead = time.time_ns() // 10**6 + 3_600_000
    other = sandbox.mount()
    for deleter, column_name in ((fs, "d:own"), (other, "d:theirs")):
        deleter.sh(
            f"printf 'put %s\ndel %s\n' 'r39/{column_name}/{ahead} x' r39/{column_name} > .batch",
            cwd="counters",
        )
        fs.sh("rowfs batch counters", "5\n10\n", stdin=f"incr64 r39/{column_name} 5\n" * 2)
        fs.remount()
    assert newest(java.cells("counters"))[b"r39", b"d:theirs"] == struct.pack(">q", 10)
