"""Declared types: what each route stores, refuses and shows."""

import errno
import json
import struct

import pytest

from tables import put
from test_sql import refuse, sql

# As Java's Bytes.toBytes() and Phoenix's PDataType codecs lay them out.
ENCODINGS = [
    ("int16", "-2", "fffe"),
    ("int32", "10", "0000000a"),
    ("int64", "-9223372036854775808", "8000000000000000"),
    ("float32", "0.1", "3dcccccd"),
    ("float64", "-1.5", "bff8000000000000"),
    ("phoenix-int16", "-2", "7ffe"),
    ("phoenix-int32", "1", "80000001"),
    ("phoenix-int64", "-1", "7fffffffffffffff"),
    ("phoenix-float32", "1.0", "bf800001"),
    ("phoenix-float32", "-1.0", "40800000"),
    ("phoenix-float64", "0.0", "8000000000000001"),
    ("phoenix-float64", "-1.5", "4008000000000000"),
    ("integer", "-12", b"-12".hex()),
    ("real", "1.10", b"1.10".hex()),
    ("boolean", "true", b"true".hex()),
]
MISFITS = [
    ("integer", "abc"),
    ("integer", "1.5"),
    ("integer", "9223372036854775808"),
    ("real", "1,5"),
    ("real", "NaN"),
    ("boolean", "yes"),
    ("int16", "32768"),
    ("phoenix-int32", "3000000000"),
    ("float32", "1e390"),
]


def declared(fs):
    return [line for line in (fs / "t/.schema").read_text().splitlines() if "type/" in line]


def test_declaring(fs):
    fs.sh("rowfs create t type/d=real type/d:name=TEXT 'type/e:a%3Db=json'")
    lines = ["type/d=real", "type/d:name=text", "type/e:a%3Db=json"]
    assert declared(fs) == lines
    fs.remount()
    assert declared(fs) == lines
    put(fs, "t", [("r/d:name", "1.10"), ("r/d:other", "1.10"), ("r/e:a=b", "[1]"), ("r/e:c", 1)])
    fs.sh("cat t/r/.json", '{"row":"r","d:name":"1.10","d:other":1.10,"e:a=b":[1],"e:c":"1"}\n')
    fs.sh("echo type/d:name=none > t/.schema; jq '.\"d:name\"' t/r/.json", "1.1\n")
    fs.refused("echo type/d:x=date > t/.schema", errno.EINVAL, "'date' is not a type")


def test_a_type_that_cells_break_names_the_first(fs):
    fs.sh("rowfs create t d")
    put(fs, "t", [("a/d:n", 1), ("b/d:n", "NA"), ("c/d:n", "x")])
    for line in ["type/d:n=integer", "type/d=real"]:
        fs.refused(f"echo {line} > t/.schema", errno.EINVAL, "row 'b', column d:n: 'NA'")
    fs.sh("printf 'type/d=integer\\ntype/d:n=text\\n' | cat > t/.schema")
    fs.refused("echo type/d:n=none > t/.schema", errno.EINVAL, "row 'b'")
    assert declared(fs) == ["type/d=integer", "type/d:n=text"]


@pytest.mark.parametrize(("name", "text", "cell"), ENCODINGS)
def test_every_route_encodes_and_decodes(fs, name, text, cell):
    fs.sh(f"rowfs create t type/d:v={name}; mkdir t/json t/file")
    (fs / "t/file/d:v").write_bytes(bytes.fromhex(cell))
    (fs / "t/json/.json").write_text(f'{{"d:v": {text}}}')
    fs.sh("rowfs import t -", stdin=f"row,v\nimport,{text}\n")
    sql(fs, f"""insert into t(row, "d:v") values ('sql', '{text}')""")

    keys = ["file", "import", "json", "sql"]
    assert [(fs / "t" / key / "d:v").read_bytes().hex() for key in keys] == [cell] * 4
    fs.sh("cat t/.jsonl", "".join(f'{{"row":"{key}","d:v":{text}}}\n' for key in keys))
    fs.sh("cat t/.csv", "row,d:v\n" + "".join(f"{key},{text}\n" for key in keys))
    fs.sh(f"cat t/.where/d:v={text}/.count t/.max/d:v", f"4\n{text}\n")
    sql(fs, f'select distinct "d:v" from t where "d:v" = {text}', f"{text}\n")


@pytest.mark.parametrize(("name", "text"), MISFITS)
def test_every_route_refuses_a_misfit(fs, name, text):
    fs.sh(f"rowfs create t d type/d:v={name}; rowfs create u d")
    sql(fs, """insert into t(row, "d:v") values ('r', 1)""")
    put(fs, "t", [("r/d:other", text)])
    put(fs, "u", [("s/d:v", text)])
    before = (fs / "t/.cells").read_text()
    for script in [
        f"echo {text} > t/r/d:v",
        f"echo 'put r/d:v {text}' > t/.batch",
        f"""echo '{{"d:v": "{text}"}}' > t/r/.json""",
    ]:
        fs.refused(script, errno.EINVAL, "does not fit")
    for source in [".scratch", "d:other"]:
        fs.sh(f"echo {text} > t/r/.scratch; mv t/r/{source} t/r/d:v", status=1)
        assert "does not fit" in (fs / ".errors").read_text().splitlines()[-1]
    fs.sh("rowfs import t -", stdin=f"row\tv\nr\t{text}\n", status=1, err="does not fit")
    fs.sh("rowfs import t --format cells u/.cells", status=1, err="does not fit")
    refuse(fs, 'update t set "d:v" = "d:other"', "does not fit")
    refuse(fs, "insert into t select * from u", "does not fit")
    assert (fs / "t/.cells").read_text() == before


def test_what_only_the_end_shows_fails_the_close(fs):
    fs.sh("rowfs create t type/d:n=integer type/d:j=json; mkdir t/r; echo 1 > t/r/d:n")
    for script in ["cp /dev/null t/r/d:n", "touch t/r/d:j", "printf '[1,' | cat > t/r/d:j"]:
        fs.refused(script, errno.EINVAL)
    fs.refused("echo '[1,]' > t/r/d:j", errno.EINVAL, "json")
    fs.refused("echo 2 >> t/r/d:n", errno.EINVAL, "does not fit")
    fs.sh("ls t/r; cat t/r/d:n", "d:n\n1\n")


def test_a_value_may_come_in_pieces(fs):
    fs.sh("rowfs create t type/d:t=text type/d:j=json type/d:f=float64; mkdir t/r")
    values = {
        "t": "张é".encode(),
        "j": '{"é": [1.5e3, null]}'.encode(),
        "f": struct.pack(">d", 2.5),
    }
    for name, value in values.items():
        with (fs / f"t/r/d:{name}").open("wb", buffering=0) as cell:
            for byte in value:
                cell.write(bytes([byte]))
    with (fs / "t/r/d:t").open("ab", buffering=0) as cell:
        for byte in "三".encode():
            cell.write(bytes([byte]))
    row = {"row": "r", "d:f": 2.5, "d:j": {"é": [1500, None]}, "d:t": "张é三"}
    assert json.loads((fs / "t/r/.json").read_text()) == row
    fs.refused(r"printf 'a\xff' > t/r/d:t", errno.EINVAL, "UTF-8")


def test_sql_converts_between_types(fs):
    fs.sh(
        "rowfs create t type/d:i=int32 type/d:s=text type/d:r=real type/d:b=boolean type/d:j=json"
    )
    sql(fs, """insert into t(row, "d:i", "d:j") values ('r', 10, json_array(1, 'é'))""")
    sql(fs, 'update t set "d:s" = "d:i", "d:r" = 0.1 + 0.2, "d:b" = "d:i" > 5')
    line = '{"row":"r","d:b":true,"d:i":10,"d:j":[1,"é"],"d:r":0.30000000000000004,"d:s":"10"}\n'
    fs.sh("cat t/.jsonl", line)
    sql(fs, "select * from t", line, "--format jsonl")
    sql(fs, 'update t set "d:i" = "d:b"; select "d:i", "d:j" ->> 1 from t where "d:b"', "1\té\n")
    refuse(fs, 'update t set "d:i" = 1.5', "row 'r', column d:i")


def test_a_boolean_equals_what_it_prints_as(fs):
    fs.sh("rowfs create t type/d:b=boolean type/d:i=int32")
    put(fs, "t", [("y/d:b", "true"), ("n/d:b", "false"), ("y/d:s", "true")])
    for condition in ["B = 'true'", "'FALSE' <> B", "B is not 'false'", "B", "[d:s] = 'true'"]:
        sql(fs, f"select row from t where {condition.replace('B', '[d:b]')}", "y\n")
    sql(fs, "select count(*) from t where [d:b] in ('true', 'false')", "2\n")
    sql(fs, "update t set [d:i] = 7 where row = 'y'")
    sql(fs, "update t set [d:s] = [d:i] where row = 'y'", err="declare type/d:s=int32")


def test_a_counter_follows_the_type(fs):
    fs.sh("rowfs create t type/d:p=phoenix-int64 type/d:s=int16 type/d:i=integer type/d:f=float64")
    lines = "incr64 r/d:p 5\nincr r/d:p\nincr r/d:s 32767\nincr64 r/d:i -3\n"
    fs.sh("rowfs batch t", "5\n6\n32767\n-3\n", stdin=lines)
    fs.refused("echo incr r/d:s > t/.batch", errno.ERANGE, "int16")
    fs.refused("echo incr64 r/d:f > t/.batch", errno.EINVAL, "float64")
    fs.sh("cat t/.jsonl", '{"row":"r","d:i":-3,"d:p":6,"d:s":32767}\n')


def test_undeclared_counters_do_not_sum_to_nothing(fs):
    fs.sh("rowfs create t d; printf 'incr64 %s\\n' 'a/d:n 5' 'b/d:n -2' | rowfs batch t")
    for aggregate in ("sum", "avg", "min", "max"):
        fs.refused(f"cat t/.{aggregate}/d:n", errno.EINVAL, "type/d:n=int64")
    fs.sh("echo type/d:n=int64 > t/.schema; cat t/.{sum,avg,min,max}/d:n", "3\n1.5\n-2\n5\n")


def test_floats_that_are_no_numbers(fs):
    fs.sh(
        "rowfs create t type/d=float64; rowfs import t -", stdin="row,v\na,NaN\nb,-Infinity\nc,1\n"
    )
    fs.sh("jq -c '.\"d:v\"' t/.jsonl; ls -U t/.order/d:v", '"NaN"\n"-Infinity"\n1\nb\nc\na\n')
    fs.sh("cat 't/.where/d:v<2/.count' t/.min/d:v", "2\n-Infinity\n")
    sql(fs, 'select count("d:v"), min("d:v") from t where "d:v" < 2', "2\t-Infinity\n")
    sql(fs, """update t set "d:w" = "d:v" where row = 'a'""")
    fs.sh("cmp t/a/d:v t/a/d:w")


@pytest.mark.embedded
def test_an_older_version_that_does_not_fit_is_an_error(fs):
    fs.sh("rowfs create t d")
    put(fs, "t", [("r/d:n/5", "NA"), ("r/d:n/9", 1)])
    fs.sh("echo type/d:n=integer > t/.schema; mv t/r t/s; cat t/.sum/d:n", "1\n")
    for script in ["cat t/.at/7/.sum/d:n", "ls 't/.at/7/.where/d:n>0'", "ls t/.at/7/.order/d:n"]:
        fs.refused(script, errno.EINVAL, "row 's', column d:n")
    fs.sh("rowfs sql t/.at/7 'select * from t'", status=1, err="row 's', column d:n")
    fs.sh("cat t/.at/7/.jsonl", '{"row":"s","d:n":"NA"}\n')


@pytest.mark.embedded
def test_an_index_follows_a_new_type(fs):
    fs.sh("rowfs create t d index=d:v")
    put(fs, "t", [("a/d:v", "007"), ("b/d:v", "7"), ("c/d:v", "10")])
    for name, equal, above in [("integer", "a b", "c"), ("text", "b", ""), ("none", "b", "c")]:
        fs.sh(f"echo type/d:v={name} > t/.schema")
        assert fs.sh("ls t/.where/d:v=7").split() == equal.split()
        assert fs.sh("ls 't/.where/d:v>7'").split() == above.split()
        assert "index scan" in (fs / "t/.where/d:v=7/.explain").read_text()


@pytest.mark.embedded
def test_no_misfit_slips_in_while_a_type_is_declared(fs):
    fs.sh("rowfs create t d")
    put(fs, "t", ((f"k{n}/d:n", n) for n in range(2000)))
    script = """
        until [ -e "$S/done" ]; do
            echo 'put a/d:n x' > t/.batch || true
            echo 'put a/d:n 1' > t/.batch
        done 2> /dev/null &
        trap 'touch "$S/done"; wait' EXIT
        for ((declared = 0; declared < 50;)); do
            echo type/d:n=integer 2> /dev/null > t/.schema || continue
            cat t/.sum/d:n > /dev/null
            echo type/d:n=none > t/.schema
            declared=$((declared + 1))
        done"""
    fs.sh(script)
