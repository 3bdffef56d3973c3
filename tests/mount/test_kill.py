"""kill -9 under concurrent writers loses nothing that was acknowledged, and tears nothing.

ROWFS_KILL_ROUNDS sets how often.
"""

import errno
import os
import random
import time

import pytest

from clients import SMALL, Crowd, write
from harness import wait_until

pytestmark = pytest.mark.embedded

ROUNDS = int(os.environ.get("ROWFS_KILL_ROUNDS", 8))


class Writer:
    """Makes numbered changes. After a kill the store shows the last one made, or the next."""

    def __init__(self, fs):
        self.fs = fs
        self.acknowledged = 0

    def __call__(self):
        self.change(self.acknowledged + 1)
        self.acknowledged += 1

    def check(self):
        found = self.latest()
        assert found - self.acknowledged in (0, 1), type(self).__name__
        self.acknowledged = found


class Overwrites(Writer):
    def change(self, number):
        write(self.fs / "a/r/d:whole", f"{number}\n" * (1 + number * 37 % 3000))

    def latest(self):
        lines = (self.fs / "a/r/d:whole").read_text().split()
        assert lines == [lines[0]] * (1 + int(lines[0]) * 37 % 3000)
        return int(lines[0])


class Appends(Writer):
    def change(self, number):
        write(self.fs / "a/r/d:lines", f"{number}\n", os.O_APPEND)

    def latest(self):
        numbers = [int(line) for line in (self.fs / "a/r/d:lines").read_text().split()]
        assert numbers == list(range(len(numbers)))
        return numbers[-1]


class Transactions(Writer):
    def change(self, number):
        lines = f"begin\nput a/r/d:twin {number}\nincr b/r/d:twin\ncommit\n"
        write(self.fs / ".batch", lines, 0)

    def latest(self):
        (number,) = {int((self.fs / table / "r/d:twin").read_text()) for table in "ab"}
        return number


class IndexedRows(Writer):
    def change(self, number):
        write(self.fs / "rows/.batch", f"put {number:08}/d:n {number % 10}\n", 0)

    def latest(self):
        rows = os.listdir(self.fs / "rows")
        assert rows == [f"{number:08}" for number in range(1, len(rows) + 1)]
        assert os.listdir(self.fs / "rows/.where/d:n=3") == rows[2::10]
        return len(rows)


class Moves(Writer):
    def change(self, number):
        os.rename(self.fs / f"moves/{number - 1}", self.fs / f"moves/{number}")

    def latest(self):
        (row,) = os.listdir(self.fs / "moves")
        assert (self.fs / "moves" / row / "d:q").read_text() == "carried\n"
        return int(row)


def reshape(fs, dice):
    command = dice.choice(["flush", "compact", "major_compact", f"split {dice.randrange(9):06}"])
    write(fs / dice.choice(["a", "b", "rows"]) / ".ctl", command + "\n", 0)
    time.sleep(0.01)


def test_no_acknowledged_write_is_lost(patient_sandbox):
    fs = patient_sandbox.mount(*SMALL)
    fs.sh("""mkdir -p a/r b/r moves/0; rowfs create rows d index=d:n; echo carried > moves/0/d:q
        echo 0 | tee a/r/d:whole a/r/d:lines a/r/d:twin b/r/d:twin""")
    writers = [kind(fs) for kind in Writer.__subclasses__()]
    dice = random.Random(1)

    for _ in range(ROUNDS):
        crowd = Crowd(patient_sandbox, [*writers, lambda: reshape(fs, dice)])
        wait_until(lambda c=crowd: c.failures or all(c.calls[:-1]), "all have written")
        time.sleep(dice.uniform(0, 0.2))
        assert not crowd.failures
        fs.kill()
        crowd.stop()
        for failure in crowd.failures:
            assert failure.errno in (errno.ENOTCONN, errno.ECONNABORTED), failure
        fs.sh('rowfs check "$DATA"', cwd=fs.scratch)
        fs.remount(*SMALL)
        for writer in writers:
            writer.check()
    print({type(writer).__name__: writer.acknowledged for writer in writers})
