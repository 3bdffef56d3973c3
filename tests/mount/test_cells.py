"""Writing and reading a cell with the tools that people use. Scripts run inside a row."""

import errno
import fcntl
import mmap
import os
import pty
import select
import shlex
import signal
import subprocess
import sys

import pytest

from harness import CLUSTER, FAILS, rounds, wait_until


class Row:
    def __init__(self, fs):
        self.fs = fs
        self.path = fs / "t/r"
        self.cell = self.path / "d:f"
        fs.sh("mkdir -p t/r; echo d:versions=10 > t/.schema")

    def sh(self, script, out=None, **checks):
        __tracebackhide__ = True
        return self.fs.sh(script, out, cwd="t/r", **checks)

    def spawn(self, script, **popen_arguments):
        return self.fs.spawn(script, cwd="t/r", **popen_arguments)

    def refused(self, script, error, reason=""):
        self.fs.refused(script, error, reason, cwd="t/r")

    def history(self, column="d:f"):
        versions = (self.path / ".versions" / column).iterdir()
        return [path.read_text() for path in sorted(versions, key=lambda path: int(path.name))]


@pytest.fixture
def row(fs):
    return Row(fs)


def python(code):
    return f"{sys.executable} -c {shlex.quote(code)}"


@pytest.mark.parametrize(
    ("script", "history"),
    [
        ("{ echo a; /bin/echo b; echo c; } > d:f", ["a\nb\nc\n"]),
        ("dash -c '{ echo a; /bin/echo b; echo c; } > d:f'", ["a\nb\nc\n"]),
        ("echo a > d:f; echo b > d:f; : > d:f", ["a\n", "b\n", ""]),
        ("seq 3 > d:f; echo z > d:f", ["1\n2\n3\n", "z\n"]),
        ("touch d:f; touch d:f", [""]),
        ("exec 3> d:f; echo a >&3; echo b >&3; exec 3>&-", ["a\nb\n"]),
        ("exec 3> d:f; echo a >&3; echo x > d:f; echo b >&3", ["a\n", "x\n", "a\nb\n"]),
        ("echo a > d:f; { echo b; echo c; } >> d:f", ["a\n", "a\nb\nc\n"]),
        ("echo a > d:f; : >> d:f; : <> d:f", ["a\n"]),
        ("sh -c 'echo data > /dev/stdout' > d:f", ["data\n"]),
        ("echo old > d:f; sh -c 'echo new >> /dev/stdout' > d:f", ["old\n", "new\n"]),
        ("echo abc > d:f; printf X | dd of=d:f bs=1 seek=1 conv=notrunc", ["abc\n", "aXc\n"]),
        ("echo abc > d:f; truncate -s 2 d:f; truncate -s 3 d:f", ["abc\n", "ab", "ab\0"]),
        ("echo abc > d:f; perl -e 'truncate q(d:f), 1 or die'", ["abc\n", "a"]),
        (
            "echo a > d:f; echo b > $S/b; cp $S/b d:f; mv $S/b d:g; mv d:g d:f",
            ["a\n", "b\n", "b\n"],
        ),
        ("echo a > d:f; rm d:f; echo b > d:f", ["b\n"]),
        ("exec 3> d:g; mv d:g d:f; echo a >&3; exec 3>&-; test ! -e d:g", ["a\n"]),
        ("echo a > d:g; exec 3> d:g; mv d:g d:f; exec 3>&-", ["a\n", ""]),
        ("echo a > d:f; exec 3> d:f; echo b > d:g; mv d:g d:f; echo c >&3", ["a\n", "b\n"]),
    ],
)
def test_what_becomes_a_version(row, script, history):
    row.sh(script)
    assert row.history() == history


def test_others_read_the_old_value_until_the_opener_closes(row):
    row.cell.write_text("old")
    with row.cell.open("wb", buffering=0) as writer:
        writer.write(b"newer")
        subprocess.run(["true"], pass_fds=[writer.fileno()], check=True)
        row.sh("cat d:f; stat -c %s d:f", "old3\n")
        assert os.fstat(writer.fileno()).st_size == 5
        os.fsync(writer.fileno())
        row.sh("cat d:f", "newer")
        writer.write(b"!")
    assert row.history() == ["old", "newer!"]


def test_a_cell_being_created_is_listed_and_empty(row):
    row.sh("exec 3> d:f; ls; wc -c < d:f; cat ../.count; set -C; ! : > d:f", "d:f\n0\n0\n")


def test_a_reader_keeps_its_version_until_it_starts_again(row):
    row.cell.write_text("first")
    with row.cell.open("rb", buffering=0) as reader:
        row.sh("printf 'first and more' > d:f")
        assert os.fstat(reader.fileno()).st_size == 5
        assert reader.read() == b"first"
        assert os.pread(reader.fileno(), 99, 0) == b"first and more"
        row.sh("rm d:f")
        assert os.pread(reader.fileno(), 99, 0) == b"first and more"
        assert os.fstat(reader.fileno()).st_nlink == 0


def test_a_removed_cell_stays_removed(row):
    row.sh("echo x > d:f; exec 3> d:f 4>> d:f; rm d:f; echo a >&3; echo b >&4; exec 3>&- 4>&-")
    row.sh("exec 3> d:g; rm d:g; exec 3>&-; ls", "")


@pytest.mark.embedded
def test_an_open_cell_follows_its_row(row):
    row.sh("echo > d:g; exec 3> d:f; mv ../r ../s; echo a >&3; cat ../s/d:f; ls ..", "a\ns\n")
    row.fs.sh("cd t; exec 3> s/d:f 4> s/d:new; mv s r; exec 3>&- 4>&-; cat r/d:{f,new}", "")


def test_a_row_does_not_move_where_its_open_cell_could_not_be_stored(row):
    row.fs.sh("rowfs create fixed other")
    row.sh("exec 3> d:f; mv ../r $MNT/fixed || echo a >&3; grep -q 'no family' $MNT/.errors")
    assert row.history() == ["a\n"]


def test_appenders_lose_nothing(row):
    row.sh("for n in 1 2 3 4; do for i in {1..25}; do echo $n $i >> d:f; done & done; wait")
    assert len(set(row.cell.read_text().splitlines())) == 100


def test_tail_follows_appends(row):
    row.cell.write_text("a\n")
    tail = row.spawn("exec tail -s 0.02 -f d:f", stdout=subprocess.PIPE)
    assert tail.stdout.readline() == b"a\n"
    row.sh("echo b >> d:f")
    assert tail.stdout.readline() == b"b\n"
    row.sh(r"printf 'append\td:f\tc\\n\n' > .batch")
    assert tail.stdout.readline() == b"c\n"


def test_a_reopen_never_overtakes_the_last_close(row):
    once = 'echo x > d:f; : > d:f; read -r v < d:f || :; test -z "$v"'
    row.sh(f"for i in $(seq {rounds(500)}); do {once}; done")


@pytest.mark.parametrize(
    "reader",
    [
        f'for i in $(seq {rounds(1000)}); do echo "$(< d:f)"; done',
        python(f"for _ in range({rounds(1500)}): print(open('d:f').read().strip())"),
        f"""node -e 'for (let i = 0; i < {rounds(1500)}; i++)
            console.log(require("fs").readFileSync("d:f", "utf8").trim())'""",
    ],
    ids=["bash", "python", "node"],
)
def test_a_read_is_never_torn(row, reader):
    row.cell.write_text("aaaa\n")
    writer = row.spawn("while :; do echo aaaa > d:f; echo bbbbbbbbbb > d:f; done")
    wait_until(lambda: "b" in row.cell.read_text(), "the writer runs")
    assert set(row.sh(reader).splitlines()) <= {"aaaa", "bbbbbbbbbb"}
    assert writer.poll() is None


COUNT = """
import fcntl
for _ in range({times}):
    with open('d:f', 'r+') as f:
        fcntl.{lock}(f, fcntl.LOCK_EX)
        n = int(f.read()); f.seek(0); f.truncate(); f.write(str(n + 1))
"""


@pytest.mark.parametrize(
    ("worker", "times"),
    [
        (python(COUNT.format(lock="flock", times=rounds(200))), rounds(200)),
        (python(COUNT.format(lock="lockf", times=rounds(50))), rounds(50)),
        ("for i in {1..10}; do { flock 9; echo $(($(< d:f) + 1)) > d:f; } 9< d:f; done", 10),
        ("for i in {1..10}; do { flock 9; echo $(($(< d:f) + 1)) > d:f; } 9< .; done", 10),
    ],
    ids=["flock", "fcntl", "shell", "row"],
)
def test_a_locked_counter(row, worker, times):
    row.cell.write_text("0")
    row.sh(f"for n in {{1..8}}; do {worker} & done; wait")
    assert int(row.cell.read_text()) == 8 * times


def test_locks_conflict_by_range_and_unlocking_publishes(row):
    def can_lock(start):
        code = f"import fcntl as f; f.lockf(open('d:f', 'r+'), f.LOCK_EX | f.LOCK_NB, 1, {start})"
        return row.sh(f"{python(code)} && echo yes || :") == "yes\n"

    row.cell.write_text("old")
    with row.cell.open("r+b", buffering=0) as file:
        fcntl.lockf(file, fcntl.LOCK_EX, 10)
        file.write(b"new")
        fcntl.lockf(file, fcntl.LOCK_UN, 2, 4)
        row.sh("cat d:f", "new")
        assert [can_lock(start) for start in (3, 4, 6, 10)] == [False, True, False, True]
    assert can_lock(3)


def test_a_lock_that_is_in_the_way_is_described(row):
    ask = """import fcntl, struct
for start in (0, 3):
    wanted = struct.pack('hhqqi', fcntl.F_WRLCK, 0, start, 2, 0)
    print(*struct.unpack('hhqqi', fcntl.fcntl(open('d:f'), fcntl.F_GETLK, wanted)))"""
    row.cell.write_text("x")
    with row.cell.open() as file:
        fcntl.lockf(file, fcntl.LOCK_SH, 5, 4)
        row.sh(python(ask), f"{fcntl.F_UNLCK} 0 0 2 0\n{fcntl.F_RDLCK} 0 4 5 {os.getpid()}\n")


def test_an_open_may_rewrite_or_empty_what_it_has_published(row):
    with row.cell.open("wb", buffering=0) as file:
        file.write(b"abc")
        os.fsync(file.fileno())
        os.pwrite(file.fileno(), b"XYZ", 1)
        os.fsync(file.fileno())
        assert row.history() == ["aXYZ"]
        file.truncate(0)
    assert row.history() == [""]


def test_fsync_fails_after_a_write_that_failed(row):
    row.cell.write_text("old")
    with row.cell.open("wb", buffering=0) as file:
        file.write(b"new")
        for call in (lambda fd: os.pwrite(fd, b"x", 1 << 30), os.fsync):
            with pytest.raises(OSError, match="too large"):
                call(file.fileno())
    assert row.history() == ["old"]


@pytest.mark.parametrize("removal", ["echo truncate > ../.ctl", "echo del d > .batch"])
def test_a_pending_truncation_does_not_bring_a_deleted_cell_back(row, removal):
    row.sh(f"echo a > d:f; exec 3> d:f; {removal}; exec 3>&-; cat $MNT/t/.count", "0\n")


def test_a_wait_for_a_lock_can_be_interrupted_and_ends_at_unmount(row):
    row.cell.write_text("x")
    with row.cell.open() as holder:
        fcntl.flock(holder, fcntl.LOCK_EX)
        row.sh("flock -n d:f true", status=1)
        row.sh("flock -w 0.05 d:f true", status=1)
        waiter = row.spawn("exec 9< d:f; echo; exec flock 9", stdout=subprocess.PIPE)
        waiter.stdout.readline()
        row.fs.stop()
        assert waiter.wait(10) not in (0, -signal.SIGKILL)


VIM = """vim -u NONE -N -e -s -c 'set backupskip= writebackup updatecount=1 backupcopy={}' \\
    -c s/old/new/ -c wq d:f"""
EMACS = """emacs -Q --batch d:f --eval '(progn (setq backup-inhibited nil make-backup-files t)
    (erase-buffer) (insert "new\\n") (save-buffer))'; cat d:f~ | grep -x old; rm d:f~"""


@pytest.mark.parametrize(
    "tool",
    [
        VIM.format("auto"),
        VIM.format("no"),
        VIM.format("yes"),
        EMACS,
        "sed -i s/old/new/ d:f",
        "perl -i -pe s/old/new/ d:f",
        "echo new | sponge d:f",
        "echo new | TMPDIR=. sponge d:f",
        "echo new > $S/f; rsync -aI $S/f ./d:f",
        "echo new > .tmp; mv .tmp d:f",
    ],
    ids=lambda tool: tool.split("|")[-1].split()[0],
)
def test_a_save_makes_one_version_and_leaves_nothing(row, tool):
    row.cell.write_text("old\n")
    complaints = row.sh(f"{{ {tool}; }} 2>&1 > /dev/null")
    assert complaints == "" or tool == EMACS
    assert row.history() == ["old\n", "new\n"]
    assert os.listdir(row.path) == ["d:f"]


def test_a_save_from_nano(row):
    row.cell.write_text("old\n")
    terminal, its_end = pty.openpty()
    nano = row.spawn("TERM=xterm exec nano -I --locking d:f", stdin=its_end, stdout=its_end)
    screen = b""
    while b"old" not in screen:
        assert select.select([terminal], [], [], 10)[0]
        screen += os.read(terminal, 4096)
    os.write(terminal, b"\x0bnew\x13\x18")  # cut the line, type, save, leave
    assert nano.wait(10) == 0
    os.close(terminal)
    os.close(its_end)
    assert row.history() == ["old\n", "new\n"]
    assert os.listdir(row.path) == ["d:f"]


@pytest.mark.parametrize(
    "command",
    [
        "mv $S/notes.txt .",
        "cp -a $S/notes.txt .",
        "cp $S/notes.txt .notes",
        "rsync $S/notes.txt .",
        "tar -C $S -c notes.txt | tar x",
        "echo > notes.txt",
        "echo > d:f; mv d:f notes.txt",
        "echo > d:f; mv d:f .d:f",
    ],
)
def test_a_real_file_never_becomes_a_temporary_one(row, command):
    row.sh("echo precious > $S/notes.txt; chmod 600 $S/notes.txt")
    row.sh(command, status=FAILS)
    assert "FAMILY:QUALIFIER" in (row.fs / ".errors").read_text()
    row.sh("cat $S/notes.txt; rm -f d:f; ls -A", "precious\n")


def test_scratch_files_are_listed_but_never_stored(row):
    row.sh("echo a > .note; echo b >> .note; cat .note; ls -A; cat ../.count", "a\nb\n.note\n0\n")
    row.refused("truncate -s 257M '#big'", errno.ENOSPC, "256M")
    row.sh("rmdir ../r", status=FAILS, err="not empty")
    row.fs.remount()
    assert "t/r/.note" in row.fs.log
    row.fs.sh("ls t", "")


def test_a_backup_only_hides_its_cell(row):
    row.sh("echo a > d:f; mv d:f d:f~; ls; cat d:f~; test ! -e d:f", "d:f~\na\n")
    row.sh("mv d:f~ d:f; mv d:f d:f~; rm d:f~; ls", "d:f\n")
    row.sh("mv d:f d:f~")
    row.fs.kill()
    row.fs.remount()
    assert row.history() == ["a\n"]


def test_what_can_be_refused_is_refused_before_close(row):
    row.sh("echo old > d:f; echo auto_families=false > ../.schema")
    row.refused("echo x > nofamily:q", errno.EINVAL, "nofamily")
    row.refused("head -c 11M /dev/zero > d:f", errno.EFBIG, "max_value_size")
    row.refused("head -c 11M /dev/zero > d:new", errno.EFBIG)
    largest = (10140 if CLUSTER else 10240) * 1024
    row.refused(f"head -c {largest} /dev/zero > d:g; echo >> d:g", errno.EFBIG)
    row.sh("ls; cat d:f; wc -c < d:g", f"d:f\nd:g\nold\n{largest}\n")


@pytest.mark.root
@pytest.mark.embedded
def test_a_full_disk_fails_the_write_and_then_recovers(sandbox):
    script = """mkdir disk; mount -t tmpfs -o size=48M none disk; rowfs mount disk/data mnt
        trap 'cd /; rowfs umount $OLDPWD/../..' EXIT; mkdir -p mnt/t/r; cd mnt/t/r; echo old > d:f
        cat /dev/zero > ../../../disk/filler || :
        for n in {1..9999}; do printf %60000s > d:$n || break; test -s d:$n; done
        test $n -lt 9999; test ! -e d:$n; printf %999999s > d:f || cat d:f
        rm ../../../disk/filler; echo new > d:f; cat d:f"""
    sandbox.sh(f"unshare -m bash -ec {shlex.quote(script)}", "old\nnew\n", err="No space left")


@pytest.mark.parametrize(
    "copy",
    [
        "busybox cat {} > $S/copy",
        "cat {} > $S/copy",
        "cp {} $S/copy",
        python("import os, shutil; shutil.copyfile('{}', os.environ['S'] + '/copy')"),
        """node -e 'const f = require("fs")
            f.writeFileSync(process.env.S + "/copy", f.readFileSync("{}"))'""",
    ],
    ids=["busybox", "cat", "cp", "shutil", "node"],
)
def test_a_copier_that_trusts_the_size_gets_every_byte(row, copy):
    value = "v" * 300_000
    table = f"row,d:f\r\nr,{value}\r\n"
    row.sh("echo short > d:f; cat d:f; stat d:f")
    (row.path / ".batch").write_text(f"put d:f {value}\n")
    for path, content in (("d:f", value), ("../.csv", table), ("../.stream/.csv", table)):
        row.sh(copy.format(path))
        assert (row.fs.scratch / "copy").read_text().split() == content.split()


def test_a_private_mapping_reads_the_value(row):
    row.cell.write_bytes(b"x" * 9000)
    with row.cell.open("rb") as file, mmap.mmap(file.fileno(), 0, mmap.MAP_PRIVATE) as mapped:
        assert mapped[:] == b"x" * 9000


def test_a_private_mapping_reads_a_generated_file(row):
    row.cell.write_bytes(b"x" * 9000)
    with (row.fs / "t/.csv").open("rb") as file:
        reader = "import mmap; print(mmap.mmap(0, 0, mmap.MAP_PRIVATE)[:].decode(), end='')"
        mapped = subprocess.run([sys.executable, "-c", reader], stdin=file, stdout=subprocess.PIPE)
    assert mapped.stdout == b"row,d:f\nr," + b"x" * 9000 + b"\n"


@pytest.mark.embedded
def test_rsync_copies_nothing_twice_and_tar_sees_no_change(row):
    row.sh("mkdir -p $S/u/{a,b}; seq 9 | tee $S/u/{a,b}/d:{x,y}; touch -d 2001-01-01 $S/u/a/*")
    row.fs.sh("rsync -a $S/u .; rsync -ai $S/u . | { ! grep '^>f'; }", "")
    row.fs.sh("tar --sparse -cf $S/t.tar u 2>&1; rm -r u; tar xf $S/t.tar; diff -r u $S/u", "")


def test_a_published_value_survives_a_crash_and_an_unpublished_one_leaves_no_trace(row):
    row.sh("echo a > d:f; echo b >> d:g")
    writer = os.open(row.cell, os.O_WRONLY | os.O_TRUNC)
    os.write(writer, b"half")
    row.fs.kill()
    with pytest.raises(OSError):
        os.close(writer)
    row.fs.remount()
    row.sh("cat d:f d:g", "a\nb\n")
