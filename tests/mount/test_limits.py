"""Each limit holds to the byte, and input that never ends is refused before memory runs out."""

import errno

import pytest

from harness import ROWFS

pytestmark = pytest.mark.embedded

# A sanitizer reserves terabytes for itself, so there only the refusals are tested.
IS_SANITIZED = any(mark in ROWFS.read_bytes() for mark in (b"__asan_init", b"__tsan_init"))
ENDLESS = "tr '\\0' x < /dev/zero"


@pytest.fixture
def capped(mount):
    """capped(N) is a mount whose daemon cannot allocate more than N MiB, stacks included."""

    def start(mebibytes):
        cap = ("prlimit", f"--data={mebibytes << 20}", f"--stack={1 << 20}")
        fs = mount(prefix=() if IS_SANITIZED else cap)
        fs.sh("mkdir -p t/r; echo old > t/r/d:q")
        return fs

    return start


def assert_unchanged(fs):
    fs.sh("ls t t/r; cat t/r/d:q", "t:\nr\n\nt/r:\nd:q\nold\n")


@pytest.mark.parametrize("path", ["$key/d:q", "r/d:$key"], ids=["row", "qualifier"])
def test_a_key(capped, path):
    fs = capped(128)
    put = f'key=$(printf %0*d $LENGTH 0); echo "put {path} x" > t/.batch'
    fs.refused(put, errno.ENAMETOOLONG, env={"LENGTH": "65536"})
    assert_unchanged(fs)
    fs.sh(put, env={"LENGTH": "65535"})


@pytest.mark.parametrize(
    "script",
    [
        "cat /dev/zero > t/r/d:q",
        f"head -c {(10 << 20) + 1} /dev/zero > t/r/d:q",
        "truncate -s 1T t/r/d:q",
        "dd if=/dev/zero of=t/r/d:q bs=1 count=1 seek=1T conv=notrunc",
        f"(printf 'put r/d:q '; {ENDLESS}) | cat > t/.batch",
        f"""(printf '{{"d:q":"'; {ENDLESS}) | cat > t/r/.json""",
        f"(printf 'row,d:q\\nr,\"'; {ENDLESS}) | cat > t/.import",
    ],
    ids=["endless", "one over", "truncate", "seek", "batch", "json", "import"],
)
def test_a_value(capped, script):
    fs = capped(384)
    fs.refused(script, errno.EFBIG)
    assert_unchanged(fs)
    fs.sh(f"head -c {10 << 20} /dev/zero > t/r/d:q; wc -c < t/r/d:q", f"{10 << 20}\n")


def test_a_value_that_grows_by_appends(capped):
    fs = capped(256)
    fs.refused("cat /dev/zero >> t/r/d:q", errno.EFBIG)
    assert 9 << 20 < (fs / "t/r/d:q").stat().st_size <= 10 << 20


@pytest.mark.parametrize("name", ["t/.ctl", "t/.schema", ".settings"])
def test_a_command_that_never_ends(capped, name):
    fs = capped(128)
    fs.sh(f"! {ENDLESS} > {name}")
    assert "memory" not in (fs / ".errors").read_text()
    assert_unchanged(fs)


def test_families_and_buckets(capped):
    fs = capped(128)
    fs.sh("rowfs create wide f{1..64}; rowfs create salted d salt=256")
    fs.refused("echo f65:versions=1 > wide/.schema", errno.EINVAL, "64")
    fs.sh("rowfs create other d salt=257", status=1, err="256")
    fs.sh("rowfs create other d splits=uniform:4000000000", status=1, err="splits")


def test_a_transaction(capped):
    fs = capped(768)
    lines = 'echo begin; yes "put r/d:q $(printf %020000d 0)"'
    fs.refused(f"({lines}) | cat > t/.batch", errno.EFBIG)
    assert_unchanged(fs)


def test_scratch_files(capped):
    fs = capped(768)
    fs.refused("for n in {1..99}; do head -c 8M /dev/zero > t/r/.tmp$n; done", errno.ENOSPC)
    fs.sh("test -s t/r/.tmp31; rm t/r/.tmp*; head -c 8M /dev/zero > t/r/.tmp")
    assert_unchanged(fs)
