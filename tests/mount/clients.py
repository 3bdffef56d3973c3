"""Threads that keep a mount busy, for the tests that run long. Their calls release the GIL."""

import os
import threading
import time

import pytest

from harness import TIMEOUT

SMALL = ("flush_size=64K", "memstore_size=1M", "split_size=512K", "cache_size=1M")


def write(path, data, flags=os.O_CREAT | os.O_TRUNC):
    """Returns only if both the write and the close succeeded."""
    fd = os.open(path, os.O_WRONLY | flags, 0o644)
    try:
        assert os.write(fd, os.fsencode(data)) == len(os.fsencode(data))
    finally:
        os.close(fd)


class Crowd:
    """Calls each function over and over on a thread of its own, until it raises or all stop."""

    def __init__(self, sandbox, functions):
        self.failures = []
        self.calls = [0] * len(functions)
        self._sandbox = sandbox
        self._stopping = False
        self._last_return = [time.monotonic()] * len(functions)
        self._threads = [
            threading.Thread(target=self._repeat, args=pair, daemon=True)
            for pair in enumerate(functions)
        ]
        for thread in self._threads:
            thread.start()

    def _repeat(self, number, function):
        try:
            while not self._stopping:
                function()
                self.calls[number] += 1
                self._last_return[number] = time.monotonic()
        except Exception as failure:
            self.failures.append(failure)

    def check_for_hangs(self):
        for thread, last in zip(self._threads, self._last_return, strict=True):
            if thread.is_alive() and time.monotonic() - last > 3 * TIMEOUT:
                self._stopping = True
                self._sandbox.abort()
                pytest.fail(f"a client has been waiting for {3 * TIMEOUT} s")

    def stop(self):
        self._stopping = True
        for thread in self._threads:
            while thread.is_alive():
                thread.join(1)
                self.check_for_hangs()
