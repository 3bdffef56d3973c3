"""Holds the manual to the program: its examples run, and its reference leaves nothing out."""

import re
import subprocess

import pytest

from harness import FAILS, TOP
from test_compatibility import KEYS as RELEASE_1_KEYS
from transcript import examples, replay

PAGES = [TOP / "README.md", *sorted(TOP.glob("docs/**/*.md"))]
RUN_BY_INTEROP = TOP / "docs/languages.md"  # it needs packages from PyPI
REPLAYED = [page for page in PAGES if examples(page) and page != RUN_BY_INTEROP]


@pytest.mark.embedded
@pytest.mark.parametrize("page", REPLAYED, ids=lambda page: page.name)
def test_examples(fs, page):
    for folder in ("docs", "engine"):  # for those that build a module
        (fs.sandbox.path / folder).symlink_to(TOP / folder)
    replay(fs, page)


@pytest.mark.embedded
def test_a_wrong_example_is_caught(fs, tmp_path):
    def run(example):
        page = tmp_path / "page.md"
        page.write_text(f"```console\n$ {example}\n```\n")
        replay(fs, page)

    run("cat missing  # fails\n...\n$ yes | head -1\ny")
    for command in ("cat missing", "cat missing | sort", "cat missing; true", "true  # fails"):
        with pytest.raises(AssertionError, match="wrong status"):
            run(f"{command}\n...")
    with pytest.raises(AssertionError, match="wrong output"):
        run("echo one\ntwo")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_example_escapes(page):
    """A block with a prompt is run. One without, which may need a server or root, must parse."""
    for kind, block in re.findall(r"^ *```(\w*)\n(.*?)^ *```", page.read_text(), re.M | re.S):
        if re.search(r"^ *\$ ", block, re.M):
            assert kind == "console" and block.startswith("$ "), block
        if kind == "sh":
            subprocess.run(["bash", "-n"], input=block, text=True, check=True)


def test_the_readme_lists_every_page():
    linked = set(re.findall(r"\]\((docs/[^)#]+)", PAGES[0].read_text()))
    assert linked == {str(page.relative_to(TOP)) for page in PAGES[1:]}


def anchors(page):
    """The anchors that GitHub gives to a page's headings."""
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_source_that_a_page_names_exists(page):
    text = " ".join(page.read_text().split())
    source = r"`((?:engine|serve|fs|mount|tests)/[a-z0-9_./-]*)`"
    assert [path for path in re.findall(source, text) if not (TOP / path).exists()] == []
    for name, path in re.findall(rf"`([a-z_ ]+)` in {source}", text):
        assert re.search(rf"\b{name}\b", (TOP / path).read_text()), f"{name} in {path}"


def test_the_sample_code_compiles():
    samples = re.findall(r"```c\n(.*?)```", (TOP / "docs/contributing.md").read_text(), re.S)
    assert samples
    program = "".join(['#include "fs/view/chain.h"\n', *samples])
    compiler = ["cc", "-fsyntax-only", "-Werror", "-D_GNU_SOURCE", f"-I{TOP}", "-xc", "-"]
    subprocess.run(compiler, input=program, text=True, check=True)


@pytest.mark.embedded
def test_the_way_back_gives_release_1_only_what_it_knows(fs):
    blocks = re.findall(r"```sh\n(.*?)```", (TOP / "docs/install.md").read_text(), re.S)
    [recipe] = [block for block in blocks if "old-rowfs" in block]
    fs.sh(
        "rowfs create t d salt=2 d:compression=zstd history=1d keep_changes=1d type/d=text"
        " hbase/A=1 d:hbase/B=1 d:hbase-conf/C=1;"
        " printf 'put r/d:q/1 x\nexpire r/d:q 1d\n' > t/.batch"
    )
    stand_in = fs.scratch / "old-rowfs"
    stand_in.write_text('#!/bin/sh\nprintf "%s\\n" "$@" > "$S/$1"; exec rowfs "$@"\n')
    stand_in.chmod(0o755)
    fs.sandbox.sh(f'PATH="$S:$PATH"\n{recipe}')
    fs.sandbox.sh("cat old/t/.cells; rowfs umount old", "r/d:q/1\tx\n")

    settings = (fs.scratch / "create").read_text().split()[2:]
    assert {"salt=2", "d:compression=snappy"} < set(settings)
    known = {word.partition("=")[0] for word in RELEASE_1_KEYS["t/.schema"].split()}
    assert {setting.partition("=")[0] for setting in settings} == known


def unmentioned(words, *pages):
    """The words that no piece of code in those pages' prose has."""
    assert words
    text = "".join((TOP / "docs" / page).read_text() for page in pages)
    code = " ".join(re.findall(r"`([^`]+)`", re.sub(r"```.*?```", "", text, flags=re.S)))
    return {
        word for word in words if not re.search(rf"(?<![\w.-]){re.escape(word)}(?![\w.-])", code)
    }


def accepted(fs, file):
    """The words that a file lists when it refuses one that it does not know."""
    fs.sh(f"echo nonsense > {file}", status=FAILS)
    reason = (fs / ".errors").read_text().splitlines()[-1]
    listed = re.search(r"(?:it has|use) (\w+(?:, \w+)*) (?:and|or) (\w+)$", reason)
    return {*listed[1].split(", "), listed[2]}


def test_the_reference_has_every_special_name(fs):
    fs.sh("mkdir -p t/r; echo > t/r/d:q")
    places = ["", "t", "t/r", "t/r/.versions/d:q", "t/.reverse", "t/.reverse/r"]
    helps = "".join((fs / place / ".help").read_text() for place in places)
    names = set(re.findall(r"^\.[\w.-]+", helps, re.M))
    assert {".versions", ".where", ".json", ".errors"} < names
    assert unmentioned(names, "special-names.md") == set()


@pytest.mark.embedded
def test_the_reference_has_every_setting_and_counter(fs):
    fs.sh("rowfs create t d")
    settings = {key.removeprefix("d:") for key in fs.values("t/.schema") | fs.values(".settings")}
    assert unmentioned(settings, "settings.md") == set()
    assert unmentioned(fs.values("t/.stats") | fs.values(".stats"), "monitoring.md") == set()


def test_the_reference_has_every_command_of_ctl_and_batch(fs):
    fs.sh("mkdir t")
    assert unmentioned(accepted(fs, "t/.ctl") | accepted(fs, ".ctl"), "tree.md") == set()
    assert unmentioned(accepted(fs, "t/.batch"), "batch.md") == set()


def test_the_reference_has_every_subcommand_flag_and_mount_option(sandbox):
    commands = re.findall(r"^  (\w+)  ", sandbox.sh("rowfs --help"), re.M)
    assert "salvage" in commands
    assert unmentioned(commands, "commands.md") == set()

    pages = ["commands.md", "import.md", "views.md", "sql.md", "monitoring.md", "durability.md"]
    pages.append("serve.md")
    helps = "".join(sandbox.sh(f"rowfs {command} --help") for command in commands)
    flags = re.findall(r"^  (?:(-\w),|   ) (--[\w-]+)", helps, re.M)
    assert ("-n", "--dry-run") in flags
    spellings = [set(filter(None, flag)) for flag in flags]
    assert [either for either in spellings if unmentioned(either, *pages) == either] == []

    listed = sandbox.sh("rowfs mount --help").partition("Mount options:")[2]
    options = re.findall(r"^  ([a-z_]+)(?:=\S+)?  ", listed, re.M)
    assert unmentioned(options, "commands.md", "hbase.md") == set()
