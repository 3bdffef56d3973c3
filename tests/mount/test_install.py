"""What `meson install` gives: it goes under a temporary folder, and is used from there."""

import json
import os
import re

import pytest

from harness import ROWFS
from reference import ACTIONS, COMMANDS, MOUNT_OPTIONS, flags_of

pytestmark = pytest.mark.embedded

BUILD = ROWFS.parent


@pytest.fixture
def prefix(sandbox):
    """Installs, and leaves the build folder out of the sandbox's PATH."""
    options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    configured = next(option["value"] for option in options if option["name"] == "prefix")
    root = sandbox.path / "root"

    # From a copy, since the real folder's log of a real install is what `ninja uninstall` reads.
    sandbox.sh(
        """mkdir -p build/meson-{logs,private}; cp "$BUILD/rowfs" build
           cp "$BUILD"/meson-private/*.dat build/meson-private
           meson install -C build --no-rebuild --destdir $PWD/root; rm -r build""",
        env={"BUILD": str(BUILD)},
    )
    prefix = root / configured.lstrip("/")
    sandbox.env |= {
        "ROOT": str(root),
        "PREFIX": str(prefix),
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": f"{prefix}/share/pkgconfig",
        "PKG_CONFIG_SYSROOT_DIR": str(root),
    }
    return prefix


def test_a_job_from_import_to_backup_with_a_coprocessor(sandbox, prefix):
    sandbox.sh("command -v rowfs", f"{prefix}/bin/rowfs\n")
    sandbox.sh("echo rowfs $(pkg-config --modversion rowfs)", sandbox.sh("rowfs --version"))
    sandbox.sh(
        """cc -shared -fPIC $(pkg-config --cflags rowfs) -o stddev.so \\
               $PREFIX/share/doc/rowfs/docs/examples/stddev.c -lm
           rowfs mount -o coprocessor=stddev.so data mnt
           printf 'id,city,age\\nu1,London,10\\nu2,London,20\\nu3,Paris,30\\n' > people.csv
           rowfs import mnt/users people.csv
           cat mnt/users/.where/d:city=London/.count mnt/users/.call/stddev/d:age
           rowfs sql mnt 'select "d:city", sum("d:age") from users group by 1'
           rowfs backup mnt copy; rowfs umount mnt; rowfs check copy
           rowfs mount -o ro copy mnt; cat mnt/users/u3/d:city; rowfs umount mnt""",
        "2\n10\nLondon\t30\nParis\t30\nParis",
    )


def test_the_mount_helpers_lead_to_the_installed_command(sandbox, prefix):
    sandbox.sh(
        """for helper in mount.rowfs mount.fuse.rowfs; do
               echo $ROOT$(readlink $(find $ROOT -path "*/sbin/$helper"))
           done""",
        f"{prefix}/bin/rowfs\n" * 2,
    )


def test_the_units_command_mounts_and_sigterm_stops_it(sandbox, prefix):
    unit = (prefix / "lib/systemd/system/rowfs@.service").read_text()
    [start] = re.findall(r"^ExecStart=(.*)", unit, re.M)
    sandbox.sh(
        f"""DATA=data MNT=mnt OPTIONS=handlers=7; $ROOT{start}
            grep ^handlers mnt/.settings
            kill $(fuser data 2>/dev/null); flock data true; ls -A mnt""",
        "handlers=7\n",
    )


def test_the_shells_find_their_completions(prefix):
    assert "complete " in (prefix / "share/bash-completion/completions/rowfs").read_text()
    assert (prefix / "share/zsh/site-functions/_rowfs").read_text().startswith("#compdef rowfs\n")


def entries(text):
    """The flags and words in a manual page's list items."""
    items = " ".join(re.findall(r"^\.It (.*)", text.replace("\\-", "-"), re.M))
    return {f"-{flag}" for flag in re.findall(r"\bFl (\S+)", items)}, set(items.split())


def test_the_manual_pages_have_every_command_flag_and_mount_option(prefix):
    page = (prefix / "share/man/man1/rowfs.1").read_text()
    sections = dict(re.findall(r"^\.Ss rowfs (\w+)(.*?)(?=^\.S[sh] )", page, re.M | re.S))
    assert list(sections) == COMMANDS
    for command, text in sections.items():
        assert entries(text)[0] == set(flags_of(command)) - {"-h", "--help"}, command
    assert set(ACTIONS) <= entries(sections["key"])[1]
    assert set(MOUNT_OPTIONS) <= entries((prefix / "share/man/man8/mount.rowfs.8").read_text())[1]
