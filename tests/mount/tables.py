"""Fills tables, and reads what they say of themselves."""

import hashlib
import random


def put(fs, table, cells):
    """Writes (ROW/COLUMN, value) pairs, in that order."""
    lines = "".join(f"put\t{path}\t{value}\n" for path, value in cells)
    fs.sh("cat > .batch", cwd=table, stdin=lines)


def control(fs, table, command):
    (fs / table / ".ctl").write_text(command + "\n")


def scattered(count, start=0):
    """Keys of eight hex digits, in no order."""
    return [hashlib.sha256(b"%d" % n).hexdigest()[:8] for n in range(start, start + count)]


def noise(size, seed=0):
    """Text that snappy cannot shrink."""
    return random.Random(seed).randbytes(size // 2).hex()


def fill(fs, table, count, size=100, column="d:q", start=0):
    put(fs, table, ((f"{key}/{column}", noise(size, key)) for key in scattered(count, start)))


def fill_files(fs, table, files, rows=20):
    """Makes that many store files, each with rows from all over the key range."""
    for number in range(files):
        fill(fs, table, rows, start=number * rows)
        control(fs, table, "flush")


def regions(fs, table):
    header, *lines = (
        line.split("\t") for line in (fs / table / ".regions").read_text().splitlines()
    )
    return [dict(zip(header, [*line[:2], *map(int, line[2:])], strict=True)) for line in lines]


def stat(fs, table, name):
    return fs.values(f"{table}/.stats")[name]


def cost_of_getting(fs, table, paths):
    """By how much each counter of .stats rises for those gets."""
    before = fs.values(f"{table}/.stats")
    fs.sh("rowfs batch .", cwd=table, stdin="".join(f"get\t{path}\n" for path in paths))
    after = fs.values(f"{table}/.stats")
    return {name: after[name] - before[name] for name in before if isinstance(before[name], int)}


def burst(fs, table):
    """Writes 8 rows of 8K back to back, and returns how many writes were blocked."""
    lines = [f"put {key}/d:q {noise(8192, key)}\n".encode() for key in scattered(8)]
    before = stat(fs, table, "stalls")
    with (fs / table / ".batch").open("wb", buffering=0) as batch:
        for line in lines:
            batch.write(line)
    return stat(fs, table, "stalls") - before
