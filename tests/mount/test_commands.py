"""What all subcommands share, and create and drop."""

import re

import pytest

from reference import COMMANDS


def test_version_and_overview(sandbox):
    assert re.fullmatch(r"rowfs \d+\.\d+\.\d+\n", sandbox.sh("rowfs --version"))
    assert {"mount", "umount", "create", "drop", "key", "top"} <= set(COMMANDS)
    sandbox.sh("rowfs", "", status=2, err="Usage: rowfs COMMAND")
    sandbox.sh("rowfs frobnicate", "", status=2, err="no command 'frobnicate'")


@pytest.mark.parametrize("command", COMMANDS)
def test_help_and_wrong_usage(sandbox, command):
    assert sandbox.sh(f"rowfs {command} --help").startswith(f"Usage: rowfs {command} ")
    sandbox.sh(f"rowfs {command}", "", status=2, err=f"Try 'rowfs {command} --help'")
    sandbox.sh(f"rowfs {command} --bogus a b", "", status=2, err="no option --bogus")


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("drop a b", "'b' is one too many"),
        ("mount a b -o", "--options needs a value"),
        ("key --hex=1 encode", "--hex takes no value"),
        ("key descending -1", "put -- before"),
        ("key shuffle a", "say encode, decode"),
        ("key --hex --hbase encode 00", "not both"),
        ("sql 'select 1'", "name the mount before the statement"),
        ("top -d 5 .", "such as 5s"),
        ("top -n many .", "takes a number"),
    ],
)
def test_wrong_usage_says_what_is_wrong(sandbox, arguments, reason):
    sandbox.sh(f"rowfs {arguments}", "", status=2, err=reason)


def test_check_and_salvage_tell_a_mount_from_its_data(fs):
    for command in ("check .", "salvage . $S/copy"):
        fs.sh(f"rowfs {command}", status=1, err="name a data directory")


def test_create_with_families_and_settings(fs):
    fs.sh("rowfs create $MNT/t/ info 'my prefs' info:versions=5 splits=hex:4", "")
    schema = fs.values("t/.schema")
    assert (schema["info:versions"], schema["my prefs:versions"]) == (5, 3)
    fs.sh("cut -f1 t/.regions", "start\n\n40000000\n80000000\nc0000000\n")
    fs.sh("mkdir t/r; echo x > t/r/other:q", status=1, err="Invalid argument")


def test_create_without_families_takes_any(fs):
    fs.sh("rowfs create t; mkdir t/r; echo x > t/r/any:q; cat t/r/any:q", "x\n")


def test_a_refused_create_gives_the_daemons_reason_and_makes_nothing(fs):
    fs.sh("rowfs create t d d:versions=none", status=1, err="d:versions")
    fs.sh("rowfs create t d colour=red", status=1, err="no setting 'colour'")
    fs.sh("rowfs create 'a b' d", status=1, err="cannot name a table")
    fs.sh("rowfs create t $'d\\ndrop\\tother'", status=1, err="tab or newline")
    fs.sh("rowfs create $S/t d", status=1, err="not in a rowfs mount")
    fs.sh("ls", "")
    fs.sh("rowfs create t d; rowfs create t e", status=1, err="exist")
    fs.sh("rowfs create t/u d", status=1, err="tables lie directly in")


def test_drop_takes_the_rows_and_frees_the_name(fs):
    fs.sh("mkdir -p t/r; echo x > t/r/d:q; cat t/r/d:q; rowfs drop t; ls", "x\n")
    fs.sh("cat t/r/d:q", status=1, err="No such file")
    fs.sh("rowfs drop t", status=1, err="t")
    fs.sh("mkdir t; ls t", "")
