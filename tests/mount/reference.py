"""What `rowfs --help` and each subcommand's --help offer."""

import re
import subprocess

from harness import ROWFS


def help_of(*command):
    return subprocess.check_output([ROWFS, *command, "--help"], text=True)


def flags_of(command):
    lines = re.findall(r"^ +(?:(-\w), )?(--[\w-]+)", help_of(command), re.M)
    return [flag for line in lines for flag in line if flag]


def _listed(command, heading):
    words = re.findall(r"^  ([a-z_]+)", help_of(command).split(heading)[1].split("\n\n")[0], re.M)
    assert words
    return words


COMMANDS = re.findall(r"^  (\w+) ", help_of(), re.M)
MOUNT_OPTIONS = _listed("mount", "Mount options:")
ACTIONS = _listed("key", "Actions:")
