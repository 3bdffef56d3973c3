"""What a release has promised. Additions pass; a change or a removal fails.

Never edit an expectation to make it pass. test_format.py does the same for the format on disk.
"""

import errno
import os
import subprocess

import pytest

from harness import TOP
from transcript import replay

FIXTURES = TOP / "tests/fixtures"

IN_VIEWS = """.prefix/r/r .from/r/r .after/a/r .to/z/r .where/d:q=1/r .search/1/r .order/d:q/r
    .reverse/r .skip/0/r .limit/1/r .columns/d/r .at/0s/r .before/9999-01-01/r .since/1d/r
    .snapshots/s/r .versions/r/d:q/latest .count .csv .raw.csv .tsv .jsonl .cells .stream/.csv
    .sum/d:q .min/d:q .max/d:q .avg/d:q .distinct/d:q .group/d:q .call .explain .ctl"""
PATHS = {
    "": ".batch .sql .ctl .settings .stats .metrics .status.html .errors",
    "t": IN_VIEWS
    + " .batch .import .schema .regions .stats .advice .changes .changes.all .changes.jsonl",
    "t/.reverse": IN_VIEWS,
    "t/r": "d:q .versions/d:q/latest .json .batch",
    "t/.reverse/r": "d:q .versions/d:q/latest .json",
    "t/r/.versions/d:q": "latest",
}

# Those whose default is tuned have none here.
TUNING = "flush_size block_multiplier=4 split_size compaction_min=3 major_compaction_interval=7d"
COUNTERS = """requests gets scans puts deletes rows_written rows_ascending rows_descending
    rows_at_edge cache_hits blocks_read bloom_skips range_skips stalls stall_ms flushes compactions
    major_compactions splits merges user_bytes log_bytes flush_bytes compaction_bytes regions
    store_files store_bytes memstore_bytes cache_hit_ratio write_amplification"""
KEYS = {
    "t/.schema": f"""d:versions=3 d:min_versions=0 d:ttl=forever d:keep_deleted=0
        d:compression=snappy d:bloom=row d:block_size d:in_memory=false auto_families=true salt=0
        splits=none index=none search=none observers=none {TUNING}""",
    ".settings": f"""handlers cache_size=256M memstore_size=256M durability=async sync_interval=1s
        max_value_size=10M {TUNING}""",
    "t/.stats": COUNTERS,
    ".stats": f"{COUNTERS} log_syncs log_size cache_bytes nodes",
}

# Each is written to a file, which then shows the second line, or else the same.
SETTINGS = [
    ("t/.schema", "d:compression=none", None),
    ("t/.schema", "d:bloom=rowcol", None),
    ("t/.schema", "d:bloom=none", None),
    ("t/.schema", "d:in_memory=true", None),
    ("t/.schema", "d:ttl=24h", "d:ttl=1d"),
    ("t/.schema", "d:keep_deleted=60000ms", "d:keep_deleted=1m"),
    ("t/.schema", "d:block_size=2048", "d:block_size=2K"),
    ("t/.schema", "index=d:a,d:b", None),
    ("t/.schema", "compaction_min=default", "compaction_min=3"),
    (".settings", "durability=sync", None),
    (".settings", "max_value_size=256M", None),
    (".settings", "hbase.hregion.memstore.flush.size=1048576", "flush_size=1M"),
    (".settings", "hbase.hregion.memstore.block.multiplier=5", "block_multiplier=5"),
    (".settings", "hbase.hregion.max.filesize=1073741824", "split_size=1G"),
    (".settings", "hbase.hstore.compaction.min=6", "compaction_min=6"),
    (".settings", "hbase.hregion.majorcompaction=7000", "major_compaction_interval=7s"),
    (".settings", "hbase.regionserver.handler.count=8", "handlers=8"),
]

FLAGS = {
    "mount": "-f --foreground -oro --options=ro",
    "umount": "",
    "create": "",
    "drop": "",
    "import": """-ka --key=a --key-as=hash --family=f --columns=a --header=1 --format=csv
        --separator=, --encoding=UTF-8 --skip-bad=bad --changed-only --prune -n --dry-run""",
    "export": "--format=csv",
    "batch": "",
    "sql": "--format=csv",
    "top": "-d1s --delay=1s -n1 --count=1",
    "key": "--hex --hbase",
    "backup": "",
    "check": "",
    "salvage": "",
}

MOUNT_OPTIONS = """ro rw versions node_max=1000 cache_size=1M sync dirsync noexec defaults nofail
    _netdev noauto noatime x-systemd.automount"""

# In a table whose one family is d, and whose row r has the cell d:q.
ERRORS = [
    ("mkdir %41", errno.EINVAL),
    ("echo > r/bare", errno.EINVAL),
    ("echo > r/.csv", errno.EINVAL),
    ("echo > r/unknown:q", errno.EINVAL),
    ("ls .limit/many", errno.EINVAL),
    ("echo nonsense > .ctl", errno.EINVAL),
    ("echo nonsense > .batch", errno.EINVAL),
    ("echo del r surplus > .batch", errno.EINVAL),
    ("printf 'del r' | cat > .batch", errno.EINVAL),
    ("echo d:ttl=5 > .schema", errno.EINVAL),
    ("echo create u salt=257 > ../.ctl", errno.EINVAL),
    ("echo create u f{1..65} > ../.ctl", errno.EINVAL),
    ("echo delete > .columns/d/.ctl", errno.EINVAL),
    ("printf 'put %065536d/d:q x\\n' 0 > .batch", errno.ENAMETOOLONG),
    ("truncate -s 10485761 r/d:q", errno.EFBIG),
    ("truncate -s 257M r/.scratch", errno.ENOSPC),
    ("echo d:ttl=1d > .schema; echo > r/.versions/d:q/1", errno.ERANGE),
    ("echo incr r/d:q 9223372036854775807 > .batch", errno.ERANGE),
    ("printf 'begin\\nabsent r\\ncommit\\n' > .batch", errno.ECANCELED),
    ("echo > .reverse/r/d:q", errno.EROFS),
    ("echo > .csv", errno.EACCES),
    ("ln -s d:q r/d:link", errno.EPERM),
    ("mv r ..", errno.EPERM),
    ("rmdir r", errno.ENOTEMPTY),
    ("rmdir ../t", errno.ENOTEMPTY),
    ("echo create t > ../.ctl", errno.EEXIST),
    ("cat r/d:none", errno.ENOENT),
    ("ls .snapshots/none", errno.ENOENT),
]

pytestmark = pytest.mark.embedded


@pytest.mark.parametrize(
    "page", sorted(FIXTURES.glob("interface-*.md")), ids=lambda page: page.name
)
def test_formats_and_exit_statuses(fs, page):
    replay(fs, page)


def test_paths(fs):
    fs.sh("mkdir -p t/r; echo 1 > t/r/d:q; echo snapshot s > t/.ctl")
    paths = [
        fs / place / name
        for place, names in PATHS.items()
        for name in [*names.split(), ".help", ".reason"]
    ]
    assert [path for path in paths if not path.exists()] == []


def test_keys_and_their_defaults(fs):
    fs.sh("mkdir -p t/r; echo > t/r/d:q")
    for file, pinned in KEYS.items():
        lines = (fs / file).read_text().splitlines()
        assert set(pinned.split()) <= {*lines, *(line.partition("=")[0] for line in lines)}, file


def test_the_spellings_of_settings(fs):
    fs.sh("rowfs create t d")
    for file, written, shown in SETTINGS:
        (fs / file).write_text(written + "\n")
        assert (shown or written) in (fs / file).read_text().splitlines()


def test_subcommands_and_flags(sandbox):
    for command, flags in FLAGS.items():
        sandbox.sh(f"rowfs {command} {' '.join(flags.split())} -h --help")
        sandbox.sh(f"rowfs {command} --no-such-flag --help", status=2)


def test_mount_options(mount):
    mount(*MOUNT_OPTIONS.split())


def test_error_numbers(fs):
    fs.sh("rowfs create t d; mkdir t/r; echo 1 > t/r/d:q")
    for command, error in ERRORS:
        fs.sh(f"! {{ {command}; }}", err=os.strerror(error), cwd="t")


@pytest.mark.parametrize(
    "pins", sorted(FIXTURES.glob("coprocessor-*.h")), ids=lambda pins: pins.name
)
def test_the_coprocessor_header(pins):
    subprocess.run(["cc", "-fsyntax-only", "-I", TOP, pins], check=True)
