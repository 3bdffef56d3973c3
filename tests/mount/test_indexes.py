"""index= and search=, as a shell meets them. tests/unit/layers has the random comparisons."""

import errno

import pytest

pytestmark = pytest.mark.embedded

PEOPLE = "id,city,age\nu1,London,36\nu2,Paris,7\nu3,London,85.5\nu4,Oslo,n/a\n"


def rows(fs, view):
    return fs.sh('ls -U "$VIEW"', env={"VIEW": view}).split()


def plan(fs, view):
    return (fs / view / ".explain").read_text().splitlines()[0]


@pytest.fixture
def people(fs):
    fs.sh("rowfs import t - && echo index=d:city,d:age > t/.schema", stdin=PEOPLE)
    return fs


def test_where_uses_an_index_unasked(people):
    for view, expected in {
        "t/.where/d:city=London": ["u1", "u3"],
        "t/.where/d:city=London/.reverse": ["u3", "u1"],
        "t/.where/d:city>London": ["u2", "u4"],
        "t/.where/d:age>=7.0/.where/d:age<8e1": ["u1", "u2"],
        "t/.where/d:age>a": ["u4"],
        "t/.where/d:age>50/.where/d:city=London": ["u3"],
        "t/.after/u1/.where/d:city=London": ["u3"],
    }.items():
        assert (plan(people, view), rows(people, view)) == ("index scan", expected)
    assert plan(people, "t/.where/d:city!=London") == "full scan"
    assert people.values("t/.schema")["index"] == "d:city,d:age"
    people.sh("ls -A; ls t/.snapshots", "t\n")


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("echo London > t/u2/d:city", "u1 u2 u3"),
        ("printf Lon > t/u2/d:city; echo don >> t/u2/d:city", "u1 u2 u3"),
        ("sed -i s/Paris/London/ t/u2/d:city", "u1 u2 u3"),
        ("rm -r t/u1", "u3"),
        ("mv t/u1 t/u9", "u3 u9"),
        ("mv t/u1/d:city t/u2/d:city", "u2 u3"),
        ("mkdir o; mv t/u1 o/; mv o/u1 t/u0", "u0 u3"),
        ("echo Rome > t/u1/d:city; cd t/u1/.versions/d:city; rm $(ls | tail -1)", "u1 u3"),
        ("echo London > t/u2/.versions/d:city/5", "u1 u3"),
        ("""echo '{"d:city":"London"}' > t/u4/.json""", "u1 u3 u4"),
        (r"printf 'id,city\nu1,\nu7,London\n' > t/.import", "u3 u7"),
        ("echo delete > 't/.where/d:age>50/.ctl'", "u1"),
        ("echo snapshot s > t/.ctl; rm -r t/u1; echo restore s > t/.ctl", "u1 u3"),
        ("echo truncate > t/.ctl; echo put u5/d:city London > t/.batch", "u5"),
        ("echo drop_family d > t/.ctl; echo put u5/d:city London > t/.batch", "u5"),
        ("mv t o; echo London > o/u2/d:city; mv o t", "u1 u2 u3"),
    ],
)
def test_every_route_of_writing_keeps_the_index_through_a_crash(people, script, expected):
    people.sh(script)
    people.kill()
    people.remount()
    assert plan(people, "t/.where/d:city=London") == "index scan"
    assert rows(people, "t/.where/d:city=London") == expected.split()


def test_search_gives_the_same_rows_with_and_without_an_index(fs):
    notes = {
        "a": "Ada's Analytical ENGINE",
        "b": "Engineers in der Straße",
        "c": "我爱北京天安门",
        "d": "北，京 e-mail",
    }
    expected = {
        "engine": "a",
        "engin*": "a b",
        "engine ada": "a",
        "engine strasse": "",
        "STRASSE": "b",
        "北京": "c",
        "京": "c d",
        "京天安": "c",
        "e-mail 北": "d",
    }
    lines = "".join(f"put {row}/doc:body {text}\n" for row, text in notes.items())
    fs.sh("mkdir t; cat > t/.batch", stdin=lines)
    for kind in ("full scan", "index scan"):
        for words, found in expected.items():
            view = f"t/.search/{words}"
            assert (plan(fs, view), rows(fs, view)) == (kind, found.split())
        fs.sh("echo search=doc:body > t/.schema")
    fs.sh("cat t/.search/ada/.search/engine/.count t/.search/ada/.search/der/.count", "1\n0\n")
    fs.refused("ls t/.search/++", errno.EINVAL, "no word to search for")


def test_search_looks_in_the_columns_that_the_schema_names(fs):
    fs.sh(r"mkdir t; printf 'put r/d:%s\n' 'title red' 'body green' 'tag blue' > t/.batch")
    assert rows(fs, "t/.columns/d:title/.search/red green blue") == ["r"]
    fs.sh("echo search=d:title,d:body > t/.schema")
    assert rows(fs, "t/.columns/d:tag/.search/red green") == ["r"]
    assert rows(fs, "t/.search/blue") == []


def test_a_table_made_again_under_the_same_name_starts_afresh(fs):
    for value in ("one", "two", "three"):
        fs.sh(f"rowfs create t d index=d:q; echo put {value}/d:q x | rowfs batch t")
        assert rows(fs, "t/.where/d:q=x") == [value]
        fs.sh("rowfs drop t")


def test_bad_lists_are_refused(fs):
    fs.sh("rowfs create t d")
    fs.refused("echo index=city > t/.schema", errno.EINVAL, "such as info:city")
    fs.refused("echo search=x:body > t/.schema", errno.EINVAL, "no family 'x'")
    assert fs.values("t/.schema")["search"] == "none"


def test_ten_matches_read_under_a_hundredth_of_the_blocks(fs):
    count = 40_000
    table = "id,city,note\n" + "".join(
        f"r{n:06},{'Timbuktu' if n % (count // 10) == 7 else n % 500},{n:0400}\n"
        for n in range(count)
    )

    def blocks_read():
        fs.remount()
        before = fs.values(".stats")["blocks_read"]
        fs.sh("cat t/.where/d:city=Timbuktu/.count", "10\n")
        return fs.values(".stats")["blocks_read"] - before

    fs.sh("rowfs import t - && echo flush > t/.ctl", stdin=table)
    by_scan = blocks_read()
    fs.sh("echo index=d:city > t/.schema && echo flush > t/.ctl")
    assert 10 <= blocks_read() < by_scan / 100


def test_explain_names_an_index_that_was_passed_over(fs):
    lines = "id,city\n" + "".join(f"u{n},London\n" for n in range(3000))
    fs.sh("rowfs import t - && echo index=d:city > t/.schema", stdin=lines)
    fs.sh(
        "head -2 t/.where/d:city=London/.explain",
        "full scan\nnot used: index=d:city, which leaves so many rows that a scan is quicker\n",
    )
