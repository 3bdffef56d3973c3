"""The fixtures of every mount test; harness.py says what they can do.

def test_a_cell_survives_a_crash(fs):
    fs.sh("mkdir -p t/r; echo x > t/r/d:q")
    fs.kill()
    fs.remount()
    fs.sh("cat t/r/d:q", "x\\n")
"""

import os
import signal
import threading

import pytest

pytest.register_assert_rewrite("harness", "transcript")

from harness import CLUSTER, TIMEOUT, Sandbox  # noqa: E402


def pytest_configure():
    os.umask(0o022)
    # Under nohup or a shell's &, these come ignored, and every program we start would inherit that.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)


def pytest_collection_modifyitems(config, items):
    if CLUSTER:
        left_out = [item for item in items if item.get_closest_marker("embedded")]
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if item not in left_out]


def pytest_runtest_setup(item):
    if item.get_closest_marker("root") and os.geteuid() != 0:
        pytest.skip("needs root")


@pytest.fixture
def sandbox():
    """A temporary folder with nothing mounted; sandbox.sh() runs in it."""
    box = Sandbox()
    # A test that touches a hung mount from Python has no other way out.
    watchdog = threading.Timer(4 * TIMEOUT, box.abort)
    watchdog.daemon = True
    watchdog.start()
    try:
        yield box
        box.close()
    finally:
        watchdog.cancel()


@pytest.fixture
def patient_sandbox():
    """A sandbox with no deadline, for a long test that notices hangs by itself."""
    box = Sandbox()
    yield box
    box.close()


@pytest.fixture
def mount(sandbox):
    """mount("versions", "flush_size=64K") mounts a new store with those options."""
    return sandbox.mount


@pytest.fixture
def fs(sandbox):
    """An empty store, mounted with no options."""
    return sandbox.mount()
