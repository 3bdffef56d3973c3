"""Calls that ask for more memory than the server gives to one, or to all."""

import re
import struct

import pytest
from wire import APPEND, Client, Thrown, decode, encode, mutation, region

from harness import SANITIZED
from neighbours import status

MIB = 2**20


@pytest.fixture
def server(serve, sandbox):
    """The cell t/r/d:q has 5 MiB."""
    server = serve(mount=True)
    sandbox.sh("mkdir -p mnt/t/r; head -c 5M /dev/zero > mnt/t/r/d:q")
    return server


def assert_peak_below(server, mebibytes):
    """A sanitizer holds on to freed memory, so there only the replies are tested."""
    assert SANITIZED or status(server.process, "VmHWM") < mebibytes * 1024


def test_java_asks_for_the_rest_of_a_batch(serve):
    serve().java("Checks", "LargeBatches")


def test_a_full_reply_puts_off_the_remaining_actions(server):
    gets = [{1: index, 3: {1: "r", 2: {1: "d"}}} for index in range(1000)]
    work = {1: region("t,,1"), 3: gets}
    first, second = map(decode, Client(server.hbase).call("Multi", {1: [work, work]})[1])
    is_put_off = [b"RetryImmediatelyException" in result[:100] for result in first[1]]
    assert is_put_off == sorted(is_put_off)
    assert 10 <= is_put_off.index(True) <= 21
    assert b"RetryImmediatelyException" in second[2][0]
    assert_peak_below(server, 400)


def test_a_batch_frees_what_each_action_read(server):
    comparator = {1: "org.apache.hadoop.hbase.filter.BinaryComparator", 2: {1: {1: "other"}}}
    condition = {1: "r", 2: "d", 3: "q", 4: 2, 5: comparator}
    swap = {1: region("t,,1"), 3: {2: mutation("t", "r", "new")[2]}, 4: condition}
    results = Client(server.hbase).call("Multi", {1: [swap] * 100})[1]
    assert [decode(result)[3] for result in results] == [[0]] * 100
    assert_peak_below(server, 100)


def test_an_atomic_write_is_limited(server):
    append = {2: mutation("t", "r", "+", APPEND)[2]}
    client = Client(server.hbase)
    result = client.call("Multi", {1: {1: region("t,,1"), 2: 1, 3: [append] * 1000}})[1][0]
    assert b"exceed 512 MiB" in result
    assert len(client.get("t", "r")) == 5 * MIB
    assert_peak_below(server, 700)


def test_a_decoded_request_is_limited(server):
    client = Client(server.hbase)
    empty_actions = encode({3: b""}) * 20 * MIB
    with pytest.raises(Thrown, match="too much memory to decode"):
        client.call("Multi", {1: encode({1: region("t,,1")}) + empty_actions})
    assert client.get("t", "missing") is None
    assert_peak_below(server, 1200)


def test_some_large_requests_get_through_when_not_all_fit(server):
    """They arrive in step, so that the limit is reached before any is whole."""
    clients = [Client(server.hbase) for _ in range(5)]
    head = Client.frame("Get", {1: region("t,,1"), 2: {1: "missing"}})[4:]
    for client in clients:
        client.socket.sendall(struct.pack(">I", len(head) + 250 * MIB) + head)
    for _ in range(249):
        for client in clients:
            client.socket.sendall(bytes(MIB))
    assert Client(server.hbase).get("t", "missing") is None

    outcomes = []
    for client in clients:
        client.socket.sendall(bytes(MIB))
        try:
            client.receive()
            outcomes.append("answered")
        except Thrown as thrown:
            outcomes.append(re.search(r"\w+Exception", str(thrown))[0])
        assert client.get("t", "missing") is None
    assert set(outcomes) == {"answered", "CallQueueTooBigException"}
    assert_peak_below(server, 1200)
