"""Random chains of segments on random tables give what a naive filter and sort gives."""

import base64
import csv
import io
import json
import operator
import os
import random
import re
from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from urllib.parse import quote, unquote_to_bytes

import pytest

from harness import CLUSTER

CHAINS = 40 if CLUSTER else 120

KEY_PARTS = [b"a", b"b", b"ab", b"0", b"7", b"/", b".", b"\x00", b"\xff", "张".encode()]
COLUMNS = [b"d:", b"d:n", b"d:name", b"d:x=y", b"e:n", b"e:z"]
PATTERNS = [b"d", b"e", b"d:n*", b"e:*", b"d:nope", *COLUMNS]
TEXTS = [b"", b"0", b"-1", b"7", b"007", b"10", b"9.50", b"9.5", b"1e1", b"-0.25", b"1x", b"ab"]
TEXTS += [b"9007199254740993", b"9007199254740992", b"abc", b'a,"b"\tc', b"\xff\n", b"a\x00"]
REGEXES = [b"^a", b"0$", b"[0-9]{2}", b"b|7"]
ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
VERSIONS = range(1, 9)


def is_text(value):
    return b"\0" not in value and value.decode(errors="ignore").encode() == value


def text_of(value):
    return re.sub(rb"\r?\n\Z", b"", value) if is_text(value) else value


def number_of(text):
    is_number = re.fullmatch(rb"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text)
    return Decimal(text.decode()) if is_number else None


def spell(data):
    return quote(data, safe=":").replace(".", "%2E")


def unescape(text):
    return text.decode("unicode_escape").encode("latin-1")


def matches(text, symbol, operand):
    if symbol in ("=", "!="):
        return (text == operand) == (symbol == "=")
    if symbol == "~":
        return re.search(operand.replace(b"$", rb"\Z"), text) is not None
    if number_of(operand) is None:
        return ORDERINGS[symbol](text, operand)
    return number_of(text) is not None and ORDERINGS[symbol](number_of(text), number_of(operand))


def covers(pattern, column):
    if b":" not in pattern:
        return column.startswith(pattern + b":")
    return column.startswith(pattern[:-1]) if pattern.endswith(b"*") else column == pattern


@dataclass
class Chain:
    path: str = ""
    key_tests: list = field(default_factory=list)
    version_tests: list = field(default_factory=list)
    predicates: list = field(default_factory=list)
    column_lists: list = field(default_factory=list)
    order: bytes | None = None
    reverse: bool = False
    skip: int = 0
    limit: int = 10**9

    def add_random_segment(self, rng):
        key, version, count = random_key(rng, 2), rng.choice(VERSIONS), rng.randrange(12)
        key_tests = {
            "prefix": lambda row: row.startswith(key),
            "from": lambda row: row >= key,
            "after": lambda row: row > key,
            "to": lambda row: row < key,
        }
        version_tests = {"at": version.__ge__, "before": version.__gt__, "since": version.__le__}
        others = ["where", "where", "columns", "order", "order", "reverse", "skip", "limit"]
        kind = rng.choice([*key_tests, *version_tests, *others, *others])
        column = rng.choice(COLUMNS)
        if kind in key_tests:
            self.key_tests.append(key_tests[kind])
            self.path += f"/.{kind}/{spell(key)}"
        elif kind in version_tests:
            self.version_tests.append(version_tests[kind])
            self.path += f"/.{kind}/{version}"
        elif kind == "where":
            symbol = rng.choice(["=", "!=", "~", *ORDERINGS])
            operand = rng.choice(REGEXES if symbol == "~" else TEXTS)
            self.predicates.append((column, symbol, operand))
            self.path += f"/.where/{spell(column)}{symbol}{spell(operand)}"
        elif kind == "columns":
            self.column_lists.append(rng.sample(PATTERNS, rng.randint(1, 3)))
            self.path += "/.columns/" + ",".join(map(bytes.decode, self.column_lists[-1]))
        elif kind == "order" and self.order is None:
            self.order = column
            self.path += f"/.order/{spell(column)}"
        elif kind == "reverse":
            self.reverse = not self.reverse
            self.path += "/.reverse"
        elif kind == "skip":
            self.skip += count
            self.path += f"/.skip/{count}"
        elif kind == "limit":
            self.limit = min(self.limit, count)
            self.path += f"/.limit/{count}"

    def shows(self, column):
        return all(any(covers(p, column) for p in patterns) for patterns in self.column_lists)

    def rank(self, texts):
        if self.order not in texts:
            return (2, 0)
        number = number_of(texts[self.order])
        return (1, texts[self.order]) if number is None else (0, number)

    def result(self, table):
        """[(key, {column: [(version, value), oldest first]})]"""
        ranked = []
        for key, row in table.items():
            kept = {
                column: [v for v in versions if all(test(v[0]) for test in self.version_tests)]
                for column, versions in sorted(row.items())
            }
            texts = {column: text_of(kept[column][-1][1]) for column in kept if kept[column]}
            shown = {column: kept[column] for column in texts if self.shows(column)}
            if (
                shown
                and all(test(key) for test in self.key_tests)
                and all(c in texts and matches(texts[c], *rest) for c, *rest in self.predicates)
            ):
                ranked.append((self.rank(texts), key, shown))
        ranked.sort(key=lambda entry: entry[:2], reverse=self.reverse)
        return [entry[1:] for entry in ranked[self.skip :][: self.limit]]


def random_key(rng, most_parts):
    return b"".join(rng.choices(KEY_PARTS, k=rng.randint(1, most_parts)))


def make_table(fs, rng, options):
    """Each column's versions are written oldest first, with flushes and a split in between."""
    fs.sh(f"rowfs create t d e d:versions=9 e:versions=9 {options}")
    keys = [random_key(rng, 3) for _ in range(60)]
    table = {}
    for version in VERSIONS:
        lines = []
        for key, column in dict.fromkeys((rng.choice(keys), rng.choice(COLUMNS)) for _ in keys):
            value = rng.choice(TEXTS) + rng.choice([b"", b"\n", b"\r\n"])
            table.setdefault(key, {}).setdefault(column, []).append((version, value))
            escaped = "".join(f"\\x{byte:02x}" for byte in value)
            lines.append(f"put\t{spell(key)}/{spell(column)}/{version}\t{escaped}\n")
        (fs / "t/.batch").write_text("".join(lines))
        if options and not CLUSTER and version in (2, 5):
            (fs / "t/.ctl").write_text("flush\n" if version == 2 else "flush\nsplit\n")
    return table


def from_json(value):
    return base64.b64decode(value["base64"]) if isinstance(value, dict) else value.encode()


def check_exports(view, expected):
    cells = [line.split(b"\t") for line in (view / ".cells").read_bytes().splitlines()]
    assert [(*map(unquote_to_bytes, path.split(b"/")), unescape(v)) for path, v in cells] == [
        (key, column, b"%d" % version, value)
        for key, row in expected
        for column, versions in row.items()
        for version, value in versions
    ]

    texts = [{b"row": key} | {c: text_of(row[c][-1][1]) for c in row} for key, row in expected]
    objects = map(json.loads, (view / ".jsonl").read_bytes().splitlines())
    assert [{name.encode(): from_json(o[name]) for name in o} for o in objects] == texts

    # Before 3.11, Python's reader refuses NUL.
    content = (view / ".raw.csv").read_bytes().decode("latin-1").replace("\0", "\1")
    grid = [
        [cell.replace("\1", "\0").encode("latin-1") for cell in line]
        for line in csv.reader(io.StringIO(content, newline=""))
    ]
    assert set(grid[0]) >= {column for row in texts for column in row}
    assert grid[1:] == [[row.get(column, b"") for column in grid[0]] for row in texts]


def check_aggregates(view, expected, column):
    def read(name):
        return (view / name / spell(column)).read_bytes()

    texts = [text_of(row[column][-1][1]) for _, row in expected if column in row]
    numbers = [number for number in map(number_of, texts) if number is not None]
    assert (view / ".count").read_text() == f"{len(expected)}\n"
    assert number_of(read(".sum").strip()) == sum(numbers)
    assert number_of(read(".min").strip()) == min(numbers, default=None)
    assert number_of(read(".max").strip()) == max(numbers, default=None)
    groups = [line.split(b"\t") for line in read(".group").splitlines()]
    assert [(unescape(text), int(n)) for text, n in groups] == sorted(Counter(texts).items())


def check_browsing(view, expected, names, rng):
    keys = [key for key, _ in expected]
    assert [unquote_to_bytes(name) for name in os.listdir(bytes(view))] == keys
    for key in rng.sample(sorted(names), 4) + keys[:1] + keys[-1:]:
        assert (view / names[key]).exists() == (key in keys), key
    for key, row in expected[:1]:
        cells = {os.fsencode(c.name): c.read_bytes() for c in (view / names[key]).iterdir()}
        assert cells == {column: versions[-1][1] for column, versions in row.items()}


@pytest.mark.parametrize("options", ["", "splits=keys:7,ab,b", "salt=3"])
def test_random_chains_equal_a_naive_filter_and_sort(fs, options):
    rng = random.Random(os.environ.get("SEED", "") + options)
    table = make_table(fs, rng, options)
    names = {unquote_to_bytes(os.fsencode(name)): name for name in os.listdir(fs / "t")}
    with_rows = 0
    for _ in range(CHAINS):
        chain = Chain()
        while not chain.path or rng.random() < 0.65:
            chain.add_random_segment(rng)
        print(chain.path)
        view, expected = fs / f"t{chain.path}", chain.result(table)
        check_browsing(view, expected, names, rng)
        check_exports(view, expected)
        check_aggregates(view, expected, rng.choice(COLUMNS))
        with_rows += bool(expected)
    assert with_rows > CHAINS // 3
