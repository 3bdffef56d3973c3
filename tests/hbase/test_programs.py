"""Runs the cmocka programs of this folder, which work at the store interface."""

import pytest

from harness import ROWFS


@pytest.mark.parametrize("name", ["store", "histories"])
def test_program(fs, name):
    fs.sh('"$PROGRAM" >&2', env={"PROGRAM": str(ROWFS.parent / f"tests/hbase/test_{name}")})
