"""Generated files, as other programs read them."""

import csv
import errno
import io
import json
import random

import pytest

from harness import CLUSTER, FAILS

AWKWARD = ["plain", "a,b", 'say "hi"', "two\nlines", "cr\rhere", " padded ", "tab\t;", "张三😀"]
AWKWARD += ["back\\slash\\n", "007", "-12.5", "\x01\x7f", "'quoted", '"lead', "100%25"]
FORMULAS = ["=1+1", "+A1", "-x", "@SUM(A1)", "\tx", "'=already"]


def escaped(data, prefix="\\x"):
    return "".join(f"{prefix}{byte:02X}" for byte in data)


def put_all(fs, table, cells):
    """Each cell is (row, qualifier, value), in bytes."""
    lines = (f"put\t{escaped(r, '%')}/d:{escaped(q, '%')}\t{escaped(v)}\n" for r, q, v in cells)
    fs.sh(f"mkdir -p {table}; rowfs batch {table}", stdin="".join(lines))


@pytest.fixture
def texts(fs):
    """The table t, where each text is a key, a qualifier and a value."""
    chosen = sorted(AWKWARD + FORMULAS, key=str.encode)
    put_all(fs, "t", [(text.encode(),) * 3 for text in chosen])
    return chosen


def read_csv(path):
    return list(csv.reader(io.StringIO(path.read_bytes().decode(), newline="")))


def test_python_and_jq_read_back_every_text(fs, texts):
    header, *rows = read_csv(fs / "t/.raw.csv")
    assert header == ["row"] + ["d:" + text.replace("%25", "%2525") for text in texts]
    assert rows == [[text] + [text * (text == other) for other in texts] for text in texts]
    assert json.loads(fs.sh("jq -s 'map([.[]])' t/.jsonl")) == [[text, text] for text in texts]
    assert {line.count("\t") for line in fs.sh("cat t/.tsv").split("\n")[:-1]} == {len(texts)}


def test_csv_keeps_a_spreadsheet_from_running_text(fs, texts):
    for text, row in zip(texts, read_csv(fs / "t/.csv")[1:], strict=True):
        assert set(row) == {"", "'" + text if text in FORMULAS else text}


@pytest.mark.parametrize("name", ["csv", "tsv", "jsonl"])
def test_text_survives_export_and_import(fs, texts, name):
    fs.sh(
        f"rowfs export t --format {name} | tee $S/out | rowfs import copy -; cmp $S/out t/.{name}"
    )
    fs.sh("cat copy/.jsonl", fs.sh("cat t/.jsonl"))


def test_cells_is_lossless_for_any_bytes_and_all_versions(fs):
    rng = random.Random(1)
    keys = [rng.randbytes(rng.choice([1, 3, 300])) for _ in range(12)]
    cells = [
        (rng.choice(keys), rng.choice([b"", *keys]), rng.randbytes(n % 40)) for n in range(400)
    ]
    put_all(fs, "t", cells + [(b"big", b"q", bytes([n]) * 100_000) for n in range(3)])
    fs.sh("""
        cp t/.cells $S/out
        rowfs import fresh $S/out; cmp fresh/.cells $S/out
        mkdir live; cat $S/out > live/.import; cmp live/.cells $S/out
        grep ^big/ $S/out | cut -f1 | sort -c
    """)
    fs.sh("grep -c ^big/ $S/out", "3\n")


def test_cells_keeps_a_first_key_that_looks_like_a_byte_order_mark(fs):
    put_all(fs, "t", [("\ufeffk".encode(), b"q", b"v")])
    fs.sh("rowfs import copy t/.cells; ls copy", "\ufeffk\n")


@pytest.mark.parametrize("schema", ["", "splits=keys:r1000,r1001", "salt=3"])
def test_a_table_that_is_read_in_parts_gives_each_row_once_and_in_order(fs, schema):
    generator = random.Random(1)
    rows = [(f"r{n:04}", str(n), generator.randbytes(500).hex()) for n in range(4000)]
    lines = ["\t".join(row) + "\n" for row in rows]
    header = "row\td:n\td:text\n"
    fs.sh(f"rowfs create t d {schema}; rowfs import t -", stdin=header + "".join(lines))
    if not CLUSTER:
        fs.sh("echo flush > t/.ctl")

    fs.sh("rowfs export t --format tsv", header + "".join(lines))
    fs.sh("cat t/.after/r0499/.reverse/.tsv", header + "".join(reversed(lines[500:])))
    fs.sh("jq -r .row t/.jsonl", "".join(f"{key}\n" for key, _, _ in rows))
    fs.sh("grep /d:n/ t/.cells | cut -f2", "".join(f"{n}\n" for _, n, _ in rows))
    fs.sh("rowfs sql . 'select * from t' | tail -4000", "".join(lines))
    fs.sh("cat t/.count t/.sum/d:n", f"4000\n{sum(range(4000))}\n")


def test_a_copier_that_trusts_the_size_gets_every_byte(fs):
    fs.sh("(echo id,n; seq 40000 | sed 's/.*/k&,&/') | rowfs import t -; rowfs export t > $S/right")
    for copy in [
        "cp t/.csv $S/copy",
        "busybox cat t/.csv > $S/copy",
        "busybox cp t/.csv $S/copy",
        "rsync t/.csv $S/copy",
        "tar cf - t/.csv | tar xOf - > $S/copy",
        """python3 -c 'import shutil, sys; shutil.copyfile("t/.csv", sys.argv[1])' $S/copy""",
        """node -e 'process.stdout.write(fs.readFileSync("t/.csv"))' | cat > $S/copy""",
    ]:
        fs.sh(f"rm -f $S/copy; {copy}; cmp $S/copy $S/right")
    fs.sh("wc -l < $S/right; tail -n 1 t/.csv", "40001\nk9999,9999\n")


def test_a_very_wide_row_is_filtered_ordered_and_exported_whole(fs):
    width = 40_000
    lines = "".join(f"put wide/d:{n:05} {n}\n" for n in range(width))
    fs.sh("mkdir t; rowfs batch t", stdin=lines + "put wide/e:last 1\nput thin/e:last 2\n")
    for view in [".where/e:last>0/.reverse", ".order/e:last"]:
        assert read_csv(fs / f"t/{view}/.csv")[1:] == [
            ["wide", *map(str, range(width)), "1"],
            ["thin", *[""] * width, "2"],
        ]


def test_aggregates_take_numbers_only_and_are_exact(fs):
    values = [b"0.10\n", b"0.2", b"9223372036854775807", b"9223372036854775807", b"n/a", b"a\tb"]
    put_all(fs, "t", [(b"r%d" % n, b"n", value) for n, value in enumerate(values)])
    fs.sh("cat t/.sum/d:n t/.min/d:n", "18446744073709551614.3\n0.10\n")
    fs.sh("cat t/.limit/2/.avg/d:n t/.limit/2/.max/d:n", "0.15\n0.2\n")
    fs.sh("cat t/.skip/4/.{sum,min,max,avg}/d:n", "0\n")
    fs.sh("cat t/.skip/2/.distinct/d:n", "9223372036854775807\na\\tb\nn/a\n")
    fs.sh("echo 5 > t/r0/d:n; cat t/.limit/1/.sum/d:n t/.limit/1/.versions/.sum/d:n", "5\n5.1\n")


def test_named_columns_make_the_header_of_every_page(fs):
    fs.sh("mkdir t; cat t/.csv t/.jsonl t/.cells t/.count", "row\n0\n")
    put_all(fs, "t", [(b"r", b"a", b""), (b"s", b"b", b"x")])
    fs.sh("cat t/.columns/d:b,d:a/.limit/1/.csv", 'row,d:a,d:b\nr,"",\n')


def test_a_row_is_read_and_written_as_json(fs):
    fs.sh("mkdir -p t/r; cat t/r/.json", '{"row":"r"}\n')
    fs.sh(
        """
        echo gone > d:old
        printf '%s\\n' '{"d:n": 3.50, "d:big": 12345678901234567890, "d:old": null,' \\
            '"d:s": "}\\"", "d:list": [1, 2], "d:bin": {"base64": "AP8="}}' > .json
        cat .json
        """,
        '{"row":"r","d:big":"12345678901234567890","d:bin":{"base64":"AP8="},'
        '"d:list":"[1, 2]","d:n":"3.50","d:s":"}\\""}\n',
        cwd="t/r",
    )
    fs.sh("cat t/r/d:bin", b"\0\xff")
    fs.sh("""jq '."d:n" = 4' t/r/.json > t/r/.json; cat t/r/d:n""", "4")
    fs.sh("cat t/.columns/d:n/r/.json", '{"row":"r","d:n":"4"}\n')


def test_bad_json_stores_nothing(fs):
    fs.sh("rowfs create t d; mkdir t/r")
    for text, reason in {
        '{"d:a":1,"d:b":}': "bad JSON",
        '{"d:a":1,"name":2}': "FAMILY:QUALIFIER",
        '{"d:a":1,"nope:b":2}': "nope",
        '{"d:a":1,"row":"s"}': "not this one",
        '[{"d:a":1}]': "takes an object",
        '{"d:a":1': "never closed",
    }.items():
        fs.refused("cat > t/r/.json", errno.EINVAL, reason, stdin=text)
    fs.sh("dash -c 'cat > t/r/.json'", stdin='{"d:a":1', status=1)
    fs.sh("ls t/r", "")


def test_export_reports_what_went_wrong(fs):
    fs.sh("mkdir -p t/r; echo x > t/r/d:q")
    fs.sh("rowfs export t --format xml", status=2, err="--format takes")
    fs.sh("rowfs export $S", status=1, err="not a table")
    fs.sh("rowfs export t/.prefix/", "", status=1, err="not a table")
    fs.sh("rowfs export t/.limit/x", status=1, err="takes a number of rows")
    fs.sh("rowfs export t > /dev/full", status=FAILS, err="No space left")
    fs.remount("ro")
    fs.sh("rowfs export t/.prefix/r", "row,d:q\nr,x\n")
