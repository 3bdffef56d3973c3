"""The example coprocessors, built as a user would: from a copy of the one installed header."""

import errno
import re
import shutil
import statistics
import subprocess

import pytest

from harness import FAILS, TOP

pytestmark = pytest.mark.embedded


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modules")
    shutil.copy(TOP / "engine/coprocessor/rowfs_coprocessor.h", folder)

    def option_for(name, source=None):
        module = folder / f"{name}.so"
        if not module.exists():
            source = source or (TOP / f"docs/examples/{name}.c").read_text()
            command = ["cc", "-shared", "-fPIC", f"-I{folder}", "-o", module, "-xc", "-", "-lm"]
            subprocess.run(command, input=source, text=True, check=True)
        return f"coprocessor={module}"

    return option_for


def test_the_audit_observer(mount, build):
    fs = mount(build("audit"))
    fs.sh("mkdir -p users/u1; echo observers=audit > users/.schema")
    fs.refused("echo put u1/d:age 1 > users/.batch", errno.ENOENT, "needs the table audit")
    fs.sh("cat users/.count; mkdir audit", "0\n")

    fs.sh("echo 36 > users/u1/d:age; cat audit/u1/log:users; rm users/u1/d:age")
    fs.sh(r"printf 'id,age\nu1,37\n' > users/.import")
    log = re.sub(r"(?m)^\d+ uid=\d+ ", "", (fs / "audit/u1/log:users").read_text())
    assert log == "put d:age\ndel d:age\nput d:age\n"
    fs.refused("echo truncate > users/.ctl", errno.EPERM, "audit: that would change the rows")


GUARD = r"""
#include <errno.h>
#include <rowfs_coprocessor.h>
static int check_row(struct rowfs_event *event, const struct rowfs_cell *cell)
{
    return cell->row.data[0] == '_' ? event->host->refuse(EACCES, "that row is reserved") : 0;
}
static int check_put(struct rowfs_event *event, enum rowfs_mutation_kind kind,
                     const struct rowfs_cell *cell)
{
    return cell->value.len > 4 ? event->host->refuse(EFBIG, "too long") : check_row(event, cell);
}
static const struct rowfs_observer guard = {
    "guard", .before_open = check_row, .before_put = check_put};
static const struct rowfs_observer censor = {"censor", .after_get = check_row};
static const struct rowfs_observer *const observers[] = {&guard, &censor, 0};
const struct rowfs_module rowfs_module = {ROWFS_COPROCESSOR_ABI, observers};
"""


def test_refusals_reach_the_shell(mount, build):
    fs = mount(build("guard", GUARD))
    fs.sh("rowfs create t observers=guard; mkdir t/r t/_r; echo ok > t/r/d:q")
    fs.refused("echo ok > t/_r/d:q", errno.EACCES, "guard: that row is reserved")
    fs.refused("echo lengthy | cat > t/r/d:q", errno.EFBIG, "guard: too long")
    fs.refused("mv t/r t/_s", errno.EACCES)
    fs.sh("cat t/.jsonl", '{"row":"r","d:q":"ok"}\n')


def test_a_refused_read_does_not_hide_the_columns_of_other_tables(mount, build):
    fs = mount(build("guard", GUARD))
    fs.sh("rowfs create t observers=censor; mkdir -p t/_r u/r; echo > t/_r/d:q; echo > u/r/d:q")
    listed = "t\trow\nu\trow\nu\td:q\n"
    fs.sh("rowfs sql . .schema | cut -f 1,2", listed, err="t may not be listed: censor: that row")


@pytest.mark.parametrize("name", [".changes", ".changes.all", ".changes.jsonl"])
def test_a_feed_ends_at_a_cell_that_may_not_be_read(mount, build, name):
    fs = mount(build("guard", GUARD))
    fs.sh("rowfs create t observers=censor")
    with open(fs / "t" / name, "rb", buffering=0) as feed:
        fs.sh(r"printf 'put A/d:q open\nput _r/d:q secret\nput z/d:q later\n' > t/.batch")
        [line] = feed.read(4096).splitlines()
        assert b"open" in line
        for _ in range(2):
            with pytest.raises(PermissionError):
                feed.read(4096)
    fs.refused("cat t/.changes.all > /dev/null", errno.EACCES, "censor: that row is reserved")


def test_a_table_whose_observer_is_missing_refuses_writes(mount, build):
    fs = mount(build("audit"))
    fs.sh("mkdir audit; rowfs create t observers=audit; echo put r/d:q 1 > t/.batch")
    fs.refused("echo observers=audti > t/.schema", errno.EINVAL, "no observer named audti")
    fs.remount()
    for script in ("echo put r/d:q 2 > t/.batch", "echo 2 > t/r/d:q", "rm t/r/d:q"):
        fs.refused(script, errno.EPERM, "observer audit is not loaded")
    fs.sh("cat t/r/d:q; echo observers=none > t/.schema; echo 2 > t/r/d:q; cat t/r/d:q", "12\n")


def test_the_stddev_endpoint_merges_regions(mount, build):
    fs = mount(build("stddev"), build("audit"))
    numbers = {f"{n:03x}": 10**6 + n * n % 97 for n in range(0, 4096, 5)}
    lines = "".join(f"put {row}/d:n {n}\nput {row}/d:other 5\n" for row, n in numbers.items())
    fs.sh("rowfs create t d splits=hex:8; cat > t/.batch", stdin=lines + "put zz/d:n word\n")

    assert float(fs.sh("cat t/.call/stddev/d:n")) == pytest.approx(
        statistics.stdev(numbers.values())
    )
    assert float(fs.sh("cat t/.prefix/a/.call/stddev/d:n")) == pytest.approx(
        statistics.stdev(n for row, n in numbers.items() if row.startswith("a"))
    )
    assert "stddev" in fs.sh("ls t/.call").split()
    fs.refused("cat t/.call/stddev/n", errno.EINVAL, "FAMILY:QUALIFIER")
    fs.refused("cat t/.call/median/d:n", errno.EINVAL, "no endpoint named median")


def test_a_bad_module_stops_the_mount(sandbox, build):
    newer = "#include <rowfs_coprocessor.h>\nconst struct rowfs_module rowfs_module = {99};"
    for option, reason in {
        "coprocessor=absent.so": "absent.so: No such file",
        build("empty", "int nothing;"): "does not define rowfs_module",
        build("newer", newer): "built for coprocessor ABI 99",
        f"{build('audit')},{build('audit')}": "already loaded",
    }.items():
        sandbox.sh(f"rowfs mount -o {option} data mnt", status=FAILS, err=reason)
