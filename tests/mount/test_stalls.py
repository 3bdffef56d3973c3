"""What a write that the store holds up does to others, and what signals do to those who wait."""

import fcntl
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import ROWFS, wait_until

pytestmark = pytest.mark.embedded


@pytest.fixture
def fs(mount):
    fs = mount(f"coprocessor={ROWFS.parent}/tests/support/stall.so")
    fs.sh("rowfs create t observers=stall; mkdir -p t/slow u/r; echo old > t/slow/d:f")
    yield fs
    resume(fs)


def stall(fs, script):
    (fs.scratch / "stall").touch()
    process = fs.spawn(script)
    wait_until(lambda: "a put is stalled" in fs.log, "the put is held up")
    return process


def resume(fs):
    (fs.scratch / "stall").unlink(missing_ok=True)


def is_in_request(process):
    return Path(f"/proc/{process.pid}/wchan").read_text() == "request_wait_answer"


def waiting(fs, script):
    """Starts a shell, and returns once it has stayed in one of the mount's requests for a while."""
    process = fs.spawn(f"echo; {script}", stdout=subprocess.PIPE)
    process.stdout.readline()
    wait_until(lambda: is_in_request(process) or process.poll() is not None, "it asks")
    keeps_waiting(process)
    return process


def keeps_waiting(process):
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.15)


def test_a_stalled_last_close_holds_up_nothing_that_cannot_see_it(fs):
    stall(fs, ": > t/slow/d:f")
    fs.sh("echo a > u/r/d:f; cat u/.count; ls t; echo handlers=9 > .settings", "1\nslow\n")
    fs.sh("cat .metrics .stats t/.{regions,stats,schema}; echo flush > u/.ctl")


def test_whatever_could_see_a_stalled_last_close_waits_for_it(fs):
    routes = {
        "exec cat t/slow/d:f": b"",
        "exec cat t/.versions/slow/d:f/latest": b"",
        "exec cat t/.prefix/s/slow/d:f": b"",
        "exec cat t/.jsonl": b'{"row":"slow","d:f":""}\n',
        "exec cat t/.stream/.jsonl": b'{"row":"slow","d:f":""}\n',
    }
    session = os.open(fs / ".batch", os.O_RDWR)
    stall(fs, ": > t/slow/d:f")
    readers = [waiting(fs, script) for script in routes]
    asker = subprocess.Popen(["echo", "get t/slow/d:f"], stdout=session)
    keeps_waiting(asker)
    resume(fs)
    assert [reader.stdout.read() for reader in readers] == list(routes.values())
    assert asker.wait(10) == 0
    assert os.read(session, 99) == b"t/slow/d:f\t\n"
    os.close(session)


def test_a_wait_for_a_lock_in_a_stalled_row_holds_up_no_other(fs):
    fs.sh("touch t/slow/d:lock u/r/d:lock")
    with (fs / "t/slow/d:lock").open() as slow, (fs / "u/r/d:lock").open() as other:
        for holder in (slow, other):
            fcntl.flock(holder, fcntl.LOCK_EX)
        first, second = (waiting(fs, f"exec flock {row}/d:lock true") for row in ("t/slow", "u/r"))
        stall(fs, ": > t/slow/d:f")
        fcntl.flock(other, fcntl.LOCK_UN)
        assert second.wait(10) == 0
        resume(fs)
    assert first.wait(10) == 0


def test_stopping_the_daemon_still_publishes_a_stalled_last_close(fs):
    stall(fs, ": > t/slow/d:f")
    fs.process.terminate()
    resume(fs)
    fs.wait()
    fs.remount()
    fs.sh("cat t/slow/d:f", "")


def test_the_end_of_a_background_job_fails_no_write_but_a_later_kill_works(fs):
    fs.sh("echo handlers=1 > .settings")
    stall(fs, "echo put slow/d:f new > t/.batch")
    patient, doomed = (waiting(fs, f"echo put r/d:{name} 1 > u/.batch") for name in "ab")
    for shell in (patient, doomed):
        shell.send_signal(signal.SIGCHLD)
        keeps_waiting(shell)
    doomed.kill()
    assert doomed.wait(10) == -signal.SIGKILL
    resume(fs)
    assert patient.wait(10) == 0
    fs.sh("ls u/r", "d:a\n")


def test_an_interrupted_close_loses_nothing(fs):
    fs.sh("touch $S/interrupt; echo new > t/slow/d:f; cat t/slow/d:f; ls $S", "new\n")


def test_an_interrupted_append_can_be_tried_again(fs):
    (fs.scratch / "interrupt").touch()
    log = os.open(fs / "t/slow/d:f", os.O_WRONLY | os.O_TRUNC | os.O_APPEND)
    os.write(log, b"new")  # Python tries again by itself
    os.close(log)
    fs.sh("cat t/slow/d:f; ls $S", "new")
