"""rowfs key, which needs no mount."""

import pytest


@pytest.mark.parametrize(
    ("arguments", "result"),
    [
        ("encode a/b", "a%2Fb"),
        ("encode '张三 100%'", "张三 100%"),
        ("encode .hidden", "%2Ehidden"),
        ("encode %41", "%2541"),
        ("encode --hex 00fF41", "%00%FFA"),
        (r"encode --hbase '\x00\xFFa/'", "%00%FFa%2F"),
        ("decode a%2fb", "a/b"),
        ("decode --hex %00%FFA", "00ff41"),
        ("decode --hbase '%00a\\é'", r"\x00a\x5C\xC3\xA9"),
        ("reverse 张三abc", "cba三张"),
        ("reverse --hex 0102ff", "ff0201"),
        ("reverse -- -12", "21-"),
        ("hash a", "e6c6-a"),  # XXH3-64 of "a" is e6c632b61e964e1f
        ("descending 0", "9223372036854775807"),
        ("descending 9223372036854775806", "0000000000000000001"),
    ],
)
def test_one_key(sandbox, arguments, result):
    sandbox.sh(f"rowfs key {arguments}", result + "\n")


def test_every_byte_survives_a_round_trip_through_the_filter(sandbox):
    keys = "".join(f"{byte:02x}2e{byte:02x}\n" for byte in range(256))
    sandbox.sh("rowfs key encode --hex | rowfs key decode --hex", keys, stdin=keys)


def test_the_filter_takes_a_last_line_without_newline(sandbox):
    sandbox.sh("rowfs key reverse", "ba\ndc\n", stdin="ab\ncd")


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("rowfs key encode --hex 0g", "expected two hex digits at '0g'"),
        ("rowfs key encode --hex 001", "expected two hex digits at '1'"),
        (r"rowfs key encode --hbase 'a\n'", r"expected \xHH"),
        ("rowfs key encode ''", "from 1 to 65535 bytes"),
        ("rowfs key encode < /dev/zero", "line 1: a key has from 1 to 65535 bytes"),
        ("printf '1\\nx\\n' | rowfs key descending", "line 2: "),
        ("rowfs key decode $(rowfs key encode $(printf %0300d 1))", "cut short"),
        ("rowfs key encode a > /dev/full", "No space left on device"),
    ],
)
def test_refusals(sandbox, script, reason):
    sandbox.sh(script, status=1, err=reason)
