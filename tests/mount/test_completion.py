"""Presses Tab in real shells, at a terminal."""

import os
import pty
import re
import select

import pytest

from harness import TIMEOUT, TOP
from reference import ACTIONS, COMMANDS, MOUNT_OPTIONS, flags_of

pytestmark = pytest.mark.embedded

# In each, Ctrl-T prints the line between two marks and clears it.
SHELLS = {
    "bash": r"""
        cat > .bashrc <<'END'
source "$PACKAGING/rowfs.bash"
bind -x '"\C-t": printf "\036%s\036" "$READLINE_LINE"; READLINE_LINE='
PS1=ready
END
        exec bash --rcfile .bashrc""",
    "zsh": r"""
        mkdir functions; cp "$PACKAGING/rowfs.zsh" functions/_rowfs
        cat > .zshrc <<'END'
fpath=(~/functions $fpath); autoload compinit; compinit -u -D
show() { printf '\036%s\036' "$BUFFER"; BUFFER=; }
zle -N show; bindkey -e; bindkey '^T' show
PS1=ready
END
        exec zsh -d""",
}


@pytest.fixture(params=SHELLS)
def complete(request, sandbox):
    """complete("rowfs imp") is the line after one Tab."""
    ours, theirs = pty.openpty()
    env = {"PACKAGING": str(TOP / "mount/packaging"), "TERM": "vt100", "INPUTRC": "/dev/null"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    sandbox.spawn(SHELLS[request.param], sandbox.scratch, env, **streams)
    os.close(theirs)

    def read_until(pattern):
        seen = ""
        while not (found := re.search(pattern, seen, re.S)):
            assert select.select([ours], [], [], TIMEOUT)[0], seen
            seen += os.read(ours, 4096).decode()
        return found

    def press_tab(line):
        os.write(ours, f"{line}\t\x14".encode())
        return read_until("\x1e(.*)\x1e")[1]

    read_until("ready")
    yield press_tab
    os.close(ours)


def test_every_command_flag_action_and_mount_option(complete):
    lines = [f"rowfs {word}" for word in [*COMMANDS, "--help", "--version"]]
    lines += [f"rowfs key {action}" for action in ACTIONS]
    lines += [f"rowfs mount -o {option}" for option in MOUNT_OPTIONS]
    for command in COMMANDS:
        lines += [f"rowfs {command} {flag}" for flag in flags_of(command) if len(flag) > 2]
    for line in lines:
        # Less its last letter, --hex could be --help; whole, it must gain a space.
        assert complete(line[:-1]).rstrip(" =,") == line or complete(line) == line + " ", line


def test_values_and_files(sandbox, complete):
    (sandbox.scratch / "people.csv").touch()
    (sandbox.scratch / "hooks.so").touch()
    for typed, rest in {
        "rowfs export t --format j": "sonl",
        "rowfs export t --format=ce": "lls",
        "rowfs sql --format ta": "ble",
        "rowfs import --format raw-t": "sv",
        "rowfs import --key-as d": "escending",
        "rowfs import t peo": "ple.csv",
        "rowfs import --prune t peo": "ple.csv",
        "rowfs import --skip-bad peo": "ple.csv",
        "rowfs mount -o ro,allow": "_other",
        "rowfs mount -o ro,copro": "cessor=",
        "rowfs mount -o coprocessor=hoo": "ks.so",
        "rowfs key --hex enc": "ode",
        "rowfs key encode peo": "",
        "rowfs nonsense --": "",
    }.items():
        assert complete(typed).rstrip(" ,") == typed + rest
