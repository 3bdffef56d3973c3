"""`rowfs import` and .import. How each format is read is in tests/unit/import."""

import csv
import errno
import os
import random
import signal
import subprocess
from urllib.parse import quote

import pytest

from harness import ROWFS, rounds, wait_until
from importing import load, rows

PEOPLE = "id,name,city\nu2,Bob,\nu1,Ada,London\n"


def numbered(count, value="x"):
    return "k,v\n" + "".join(f"r{n:07},{value}\n" for n in range(count))


def test_a_new_table(fs):
    said = load(fs, PEOPLE)
    assert said == "2 rows, 3 cells, 0 unchanged, 0 removed, 0 repeated, 0 skipped, 0 pruned\n"
    fs.kill()
    fs.remount()
    assert rows(fs) == {"u1": {"d:name": "Ada", "d:city": "London"}, "u2": {"d:name": "Bob"}}
    assert (fs / "t/u1/d:name").read_bytes() == b"Ada"


def test_an_existing_table(fs):
    fs.sh("rowfs create t info; mkdir t/u2 t/u3; echo x | tee t/u2/info:{city,age} t/u3/info:age")
    assert (fs / "t/u2/info:city").stat().st_size == 2
    assert "3 cells, 0 unchanged, 1 removed" in load(fs, PEOPLE)
    assert not (fs / "t/u2/info:city").exists()
    assert rows(fs)["u2"] == {"info:age": "x", "info:name": "Bob"} and len(rows(fs)) == 3
    assert "line 2: the table t has no family 'x'" in load(fs, "id,x:y\nu9,1\n", status=1)


def test_the_later_line_wins_whole(fs):
    said = load(fs, "k,a,b\nx,old,old\ny,one,\nx,new,\n")
    assert "line 4 repeats the key of line 2" in said and "1 repeated" in said
    assert rows(fs) == {"x": {"d:a": "new"}, "y": {"d:a": "one"}}


def test_a_bad_line_stores_nothing_unless_skipped(fs):
    text = numbered(30000) + "one,too,many\n,no key\nlast,x\n"
    assert "line 30002: 3 fields" in load(fs, text, status=1)
    fs.sh("ls; mkdir t", "")
    load(fs, text, status=1)
    fs.sh("ls t", "")
    said = load(fs, text, "--skip-bad $S/bad")
    assert "line 30003: there is no key" in said and "30,001 rows" in said and "2 skipped" in said
    assert (fs.scratch / "bad").read_text() == "one,too,many\n,no key\n"
    fs.sh("rowfs import t $S/bad --skip-bad $S/bad", status=1, err="overwrite the input")


def test_flags_reach_the_daemon(fs):
    flags = "--columns a,b --separator : --key b --key-as hash --family f --encoding GBK"
    load(fs, "张三:k\n".encode("gbk"), flags)
    assert rows(fs) == {fs.sh("rowfs key hash k").strip(): {"f:a": "张三", "f:b": "k"}}
    fs.sh("rowfs import t - --format xml", status=2, err="--format takes")
    fs.sh("rowfs import t/r -", status=1, err="not a table")
    fs.sh("rowfs import t $S/none", status=1, err="No such file")


def test_a_dry_run_counts_and_writes_nothing(fs):
    assert "2 rows, 3 cells" in load(fs, PEOPLE, "--dry-run")
    fs.sh("ls", "")
    load(fs, PEOPLE)
    before = (fs / "t/.cells").read_bytes()
    fs.remount("ro")
    said = load(fs, "id,name,city\nu1,Ada,Paris\n", "--dry-run --changed-only --prune")
    assert "1 cell, 1 unchanged" in said and "1 pruned" in said
    assert "read-only" in load(fs, PEOPLE, status=1)
    assert (fs / "t/.cells").read_bytes() == before


def test_a_released_abbreviation_keeps_its_meaning(fs):
    assert "2 rows, 3 cells" in load(fs, PEOPLE, "--d")  # though --decimal starts with it too
    fs.sh("ls", "")


def test_changed_only_writes_just_the_changed_percent(fs):
    def text(changed):
        return "k,a,b,c,e\n" + "".join(
            f"r{n}," + ",".join("new" if (n, c) in changed else f"v{n}" for c in "abce") + "\n"
            for n in range(5000)
        )

    cells = [(n, c) for n in range(5000) for c in "abce"]
    changed = set(random.Random(1).sample(cells, 200))
    load(fs, text(set()))
    before = set((fs / "t/.cells").read_text().splitlines())
    assert "200 cells, 19,800 unchanged" in load(fs, text(changed), "--changed-only")
    added = set((fs / "t/.cells").read_text().splitlines()) - before
    assert sorted(line.rsplit("/", 1)[0] for line in added) == sorted(
        f"r{n}/d:{c}" for n, c in changed
    )


def test_merging_equals_a_model(fs):
    rng = random.Random(2)
    model = {}
    for round_ in range(12):
        keys = rng.sample(range(rounds(20000)), rng.choice([3, 100, rounds(12000)]))
        lines = {f"k{n}": [rng.choice(["", "x", "y"]), "z"] for n in keys}
        flags = ["--changed-only"] * (round_ & 1) + ["--prune"] * (round_ >> 1 & 1)
        text = "k,a,b\n" + "".join(f"{key},{a},{b}\n" for key, (a, b) in lines.items())
        load(fs, text, " ".join(flags))
        if "--prune" in flags:
            model.clear()
        model.update({k: {"d:b": b} | ({"d:a": a} if a else {}) for k, (a, b) in lines.items()})
        assert rows(fs) == model


def test_prune_needs_a_sound_input(fs):
    load(fs, PEOPLE)
    before = rows(fs)
    for text, reason in [
        ("", "no rows"),
        ("id,name\n", "no rows"),
        ("id,name\nu1,Ad", "cut off"),
        ("id,name\nu1,Ada\n,x\n", "bad lines"),
        ("id,name\nu1,Ada\nu1,Eve\n", "lines 2 and 3"),
    ]:
        assert reason in load(fs, text, "--prune --skip-bad $S/bad", status=1)
    assert rows(fs) == before


def test_cells_round_trip_any_bytes_and_all_versions(fs):
    rng = random.Random(3)

    def noise(least):
        alphabet = rng.choice([range(256), b'\0\t\n\r\\/%~.:"{4a \xef\xbb\xbf'])
        return bytes(rng.choices(alphabet, k=rng.choice([least, 1, 3, 9, 300])))

    lines = []
    for _ in range(300):
        path = f"%01{quote(noise(1), safe='')}"[3 * rng.randrange(2) :].replace(".", "%2E")
        path += f"/{rng.choice('fg')}:{quote(noise(0), safe='')}"
        for version in rng.sample([0, 1, 2, 255, 256, 2**40, 2**63 - 3], rng.randrange(1, 7)):
            value = "".join(f"\\x{byte:02X}" for byte in noise(0))
            lines.append(f"put\t{path}/{version}\t{value}\n")
    fs.sh("rowfs create a f:versions=9 g:versions=9; rowfs batch a", stdin="".join(lines))
    original = (fs / "a/.cells").read_bytes()
    assert original.count(b"\n") == len({line.split("\t")[1] for line in lines})

    fs.sh("rowfs import b a/.cells; rowfs create c f:versions=9 g:versions=9 salt=4")
    fs.sh("cat a/.cells > c/.import")
    assert (fs / "b/.cells").read_bytes() == (fs / "c/.cells").read_bytes() == original
    fs.sh("rowfs import c a/.cells --changed-only --prune", err=" 0 cells")
    fs.sh("mkdir few; rowfs import few a/.cells", err="older than the table keeps")


@pytest.mark.embedded
def test_a_long_history_enters_an_existing_table_without_a_read_per_version(fs):
    lines = [f"r/d:q/{version}\tx\n" for version in range(50_010)]
    fs.sh("rowfs create t d:versions=50000")
    assert "10 of the versions were left out" in load(fs, "".join(lines))
    assert (fs / "t/.cells").read_text() == "".join(lines[10:])


def test_a_past_export_undoes_a_removal(fs):
    fs.sh("rowfs create t d:keep_deleted=forever")
    load(fs, PEOPLE)
    before = (fs / "t/.cells").read_bytes()
    fs.sh(
        "sleep 0.02; then=$(date +%s%3N); sleep 0.02; rm -r t/*; cat t/.at/$then/.cells >t/.import"
    )
    assert (fs / "t/.cells").read_bytes() == before


def test_text_round_trips_through_every_format(fs):
    texts = ["a,b", 'say "hi"', "two\nlines", "cr\r\nlf", "ends\n", " pad ", "=1+1", "'=x", "-5"]
    texts += ["'", "007", "tab\there", "back\\n", "张三", "a;b", "\ufeffmark", "row", "%41", '"']
    fs.sh("mkdir a")
    for key in texts:
        for text in random.Random(key).sample(texts, 5):
            value = "".join(f"\\x{byte:02X}" for byte in f"{text}\n".encode())
            line = f"put\t{quote(key, safe='')}/d:{quote(text, safe='')}\t{value}\n"
            (fs / "a/.batch").write_text(line)
    expected = rows(fs, "a")
    assert sorted(expected) == sorted(texts)
    for number, (name, flags) in enumerate(
        [(".csv", ""), (".raw.csv", "--format raw-csv"), (".tsv", ""), (".jsonl", "")]
    ):
        fs.sh(f"rowfs import b{number} a/{name} {flags}")
        assert rows(fs, f"b{number}") == expected, name


def test_what_python_writes_is_read_as_it_was_meant(fs):
    rng = random.Random(5)
    table = {f"k{n}": "".join(rng.choices('ab,;"\n\t é', k=6)) + "." for n in range(200)}
    for number, (dialect, encoding) in enumerate(
        [("excel", "utf-8-sig"), ("excel-tab", "utf-16"), ("unix", "utf-32")]
    ):
        with open(fs.scratch / "in", "w", encoding=encoding, newline="") as file:
            csv.writer(file, dialect).writerows([("id", "v"), *table.items()])
        fs.sh(f"rowfs import t{number} $S/in")
        assert rows(fs, f"t{number}") == {key: {"d:v": text} for key, text in table.items()}


def test_limits_are_refused_without_reading_on(mount):
    fs = mount("max_value_size=1K")
    assert "line 2: the value is larger" in load(fs, f"k,v\na,{'x' * 1025}\n", status=1)
    assert "line 2: a row key" in load(fs, f"k,v\n{'k' * 65536},x\n", status=1)
    families = range(65)
    text = "row," + ",".join(f"f{n}:q" for n in families) + "\nr" + ",x" * len(families) + "\n"
    assert "at most 64 families" in load(fs, text, status=1)
    fs.sh("rowfs import t /dev/zero", status=1, err="line 1: a NUL")
    fs.sh("(printf 'k,v\\na,b\\nc,\"'; yes) | rowfs import t -", status=1, err="line 3: a field is")
    fs.sh("ls", "")


@pytest.mark.parametrize("shell", ["bash", "dash"])
def test_cat_imports_or_fails(fs, shell):
    fs.sh("mkdir t")
    fs.sh(f"{shell} -c 'cat > t/.import'", stdin=PEOPLE + "u3,Eve\n", status=1)
    assert "line 4: 2 fields" in (fs / ".errors").read_text()
    fs.sh(f"{shell} -c 'printf \"k,v\\na,b\\nc,d,e\\n\" > t/.import'; ls t", status=1)
    fs.sh(
        f"{shell} -c '{{ /bin/echo k,v; /bin/echo a,b; /bin/echo c,d,e; }} > t/.import'", status=1
    )
    fs.sh("ls t", "")
    fs.sh(f"{shell} -c 'cat > t/.import'; cat t/u1/d:city", "London", stdin=PEOPLE[:-1])


@pytest.mark.parametrize("shell", ["bash", "dash"])
def test_cat_fails_for_what_only_the_end_shows(fs, shell):
    fs.sh("mkdir t")
    for text in [
        'k,v\na,b\nc,"open\n',
        numbered(200) + "one,too,many",
        "a,b;c\nx,y;z\n",
        '{"k":1}\n{"j":2}',
    ]:
        fs.sh(f"{shell} -c 'cat > t/.import'", stdin=text, status=1, err="Invalid argument")
    fs.sh("ls t", "")
    fs.sh(f"{shell} -ec '{{ /bin/echo k,v; /bin/echo a,b; }} > t/.import'; cat t/a/d:v", "b")


def test_a_descriptor_that_stays_open_keeps_its_header(fs):
    fs.sh("mkdir t; exec 3>t/.import; echo k,v >&3; echo a,1 >&3; ls t; echo b,2 >&3", "a\n")
    assert rows(fs) == {"a": {"d:v": "1"}, "b": {"d:v": "2"}}
    fs.refused("echo k,v > .import", errno.EINVAL, "TABLE/.import")


@pytest.mark.parametrize("command", ["exec cat > t/.import", "exec rowfs import t -"])
@pytest.mark.parametrize("death", [signal.SIGINT, signal.SIGKILL])
def test_a_sender_that_is_killed_stores_nothing(fs, command, death):
    fs.sh("mkdir t")
    sender = fs.spawn(command, stdin=subprocess.PIPE)
    sender.stdin.write(numbered(50000).encode())  # more than a pipe holds, so it has been sent
    sender.stdin.flush()
    sender.send_signal(death)
    assert sender.wait(30) == -death
    sender.stdin.close()
    if "cat" in command:
        wait_until(lambda: "was killed" in (fs / ".errors").read_text(), "it is logged")
    fs.sh("ls t", "")


def test_a_killed_child_of_the_opener_stores_nothing(fs):
    fs.sh("mkdir t; { printf 'k,v\\na,b\\n'; sh -c 'echo c,d; kill -9 $$' || :; } > t/.import")
    fs.sh("ls t; grep -c 'was killed' .errors", "1\n")


def test_a_daemon_that_stops_stores_no_unfinished_input(fs):
    fs.sh("mkdir t")
    sender = fs.spawn("exec cat > t/.import", stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
    sender.stdin.write(numbered(50000).encode())
    sender.stdin.flush()
    fs.remount()
    sender.stdin.close()
    assert sender.wait(30) != 0
    fs.sh("ls t", "")


@pytest.mark.embedded
def test_ctrl_c_while_writing_leaves_whole_rows_and_a_rerun_completes(fs):
    count = 60000
    columns = "abcdefghijklmnop"
    text = f"key,{','.join(columns)}\n" + "".join(f"r{n}{',x' * 16}\n" for n in range(count))
    (fs.scratch / "in").write_text(text)
    fs.sh("mkdir t")
    sender = fs.spawn("exec rowfs import t $S/in")
    wait_until(lambda: (fs / "t/r0").exists(), "it writes")
    sender.send_signal(signal.SIGINT)
    assert sender.wait(30) == -signal.SIGINT
    written = int((fs / "t/.count").read_text())
    assert 0 < written < count
    fs.sh("rowfs import t $S/in --changed-only", err=f" {written * 16:,} unchanged")
    fs.sh("cat t/.count", f"{count}\n")


@pytest.mark.root
@pytest.mark.embedded
def test_it_has_the_callers_permissions(mount):
    fs = mount("allow_other")
    fs.sh(f"cp {ROWFS} $S/rowfs; mkdir t; chmod 755 . t")
    third = "setpriv --reuid 4242 --regid 4242 --clear-groups"
    for table in ["t", "new"]:
        fs.sh(f"{third} $S/rowfs import {table} -", stdin=PEOPLE, status=1)
    fs.sh(f"{third} sh -c 'cat > t/.import'", stdin=PEOPLE, status=2, err="Permission denied")
    fs.sh(f"chmod 700 t; {third} $S/rowfs import t - --dry-run", stdin=PEOPLE, status=1)
    fs.sh("ls . t", ".:\nt\n\nt:\n")
    fs.sh(f"chmod 777 t; {third} $S/rowfs import t -; ls t", "u1\nu2\n", stdin=PEOPLE)
    assert os.stat(fs / "t").st_uid == 0


@pytest.mark.parametrize(
    ("lines", "warning", "stored"),
    [
        ("k, n\na, 1\nb, 2\n", "line 2: warning: the space after each separator", " 1"),
        ("k,n\na,1\nTotal,1\n", "line 3: warning: this looks like a row of totals", "1"),
    ],
)
def test_what_is_stored_as_written_but_may_surprise_gets_one_warning(fs, lines, warning, stored):
    said = fs.sh("rowfs import t - 2>&1", stdin=lines)
    assert warning in said
    assert said.count("warning") == 1
    fs.sh("cat t/a/d:n", stored)
