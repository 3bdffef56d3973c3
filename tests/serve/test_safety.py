"""Permissions, limits and crashes."""

import contextlib
import grp
import pwd
import resource
import struct
import time

import pytest
from serving import Server
from wire import (
    APPEND,
    INCREMENT,
    Client,
    Thrown,
    cells,
    dial,
    mutation,
    region,
    sized,
    zookeeper_read,
)

from harness import wait_until

STRANGER, OWNER = 4242, 4243


@pytest.fixture
def start(serve, sandbox):
    """A mounted server whose table t has the rows a to f, in the regions before and from e."""

    def start(*flags):
        server = serve(*flags, mount=True)
        sandbox.sh("""
            rowfs create mnt/t d splits=keys:e
            for row in a b c d e f; do mkdir mnt/t/$row; printf $row > mnt/t/$row/d:q; done
        """)
        return server

    return start


def denied():
    return pytest.raises(Thrown, match="AccessDeniedException")


@pytest.mark.root
def test_a_client_is_the_owner_of_its_socket(start, sandbox):
    server = start()
    stranger = Client(server.hbase, uid=STRANGER)
    assert stranger.get("t", "a") == b"a"
    with denied():
        stranger.mutate("t", "a", "mine")
    first_region = stranger.regions()[0]
    scanner = stranger.open_scanner(first_region)

    sandbox.sh("chmod 733 mnt/t")
    stranger.mutate("t", "a", "mine")
    assert len(stranger.regions()) == 1, "a region's boundary is a row key"
    condition = {1: "a", 2: "d", 3: "q", 4: 2, 5: {1: "BinaryComparator"}}
    for method, request in [
        ("Get", {1: region("t,,1"), 2: {1: "a"}}),
        ("Scan", {1: region(first_region), 2: {}}),
        ("Scan", {3: scanner}),
        ("Mutate", mutation("t", "a", "", APPEND)),
        ("Mutate", {**mutation("t", "a", ""), 3: condition}),
    ]:
        with denied():
            stranger.call(method, request)
    batch = stranger.call("Multi", {1: {1: region("t,,1"), 3: {3: {1: "a"}}}})[1][0]
    assert b"AccessDeniedException" in batch
    assert b"mine" not in batch


@pytest.mark.root
@pytest.mark.parametrize("host", ["127.0.0.1", "[::1]"])
def test_an_ordinary_users_server(sandbox, host):
    """Its owner can do everything, and others only what a table's mode allows."""
    sandbox.sh(f"install -d -o {OWNER} home; cp $(which rowfs) home")
    become = f"setpriv --reuid {OWNER} --regid {OWNER} --clear-groups"
    server = Server(
        sandbox, [f"--listen {host}:0"], data="home/data", program=f"{become} home/rowfs"
    )
    assert server.hbase.startswith(host)
    creation = {1: {1: {1: "default", 2: "t"}, 3: {1: "d"}}}
    with denied():
        Client(server.hbase, "MasterService", uid=STRANGER).call("CreateTable", creation)
    Client(server.hbase, "MasterService", uid=OWNER).call("CreateTable", creation)
    Client(server.hbase, uid=OWNER).mutate("t", "a", "mine")
    stranger = Client(server.hbase, uid=STRANGER)
    with denied():
        stranger.mutate("t", "a", "theirs")
    assert stranger.get("t", "a") == b"mine"
    server.stop()


@pytest.mark.root
def test_a_scanner_is_its_users_own(start):
    server = start()
    owner = Client(server.hbase)
    scanner = owner.open_scanner(owner.regions()[0])
    with pytest.raises(Thrown, match="UnknownScannerException"):
        Client(server.hbase, uid=STRANGER).next_row(scanner)
    assert Client(server.hbase).next_row(scanner) == b"a"


@pytest.mark.root
def test_a_closed_socket_is_nobodys(start, sandbox):
    server = start()
    sandbox.sh(f"kill -STOP {server.process.pid}")
    stranger = Client(server.hbase, uid=STRANGER)
    stranger.socket.sendall(Client.frame("Mutate", mutation("t", "a", "mine")))
    stranger.close()
    time.sleep(0.1)
    sandbox.sh(f"kill -CONT {server.process.pid}")
    Client(server.hbase).get("t", "a")
    time.sleep(0.2)
    sandbox.sh("cat mnt/t/a/d:q", "a")


@pytest.mark.root
def test_supplementary_groups_count(serve, sandbox):
    """In a mount namespace, so that the server sees a group file of our own."""
    nobody = pwd.getpwnam("nobody")
    assert STRANGER not in [group.gr_gid for group in grp.getgrall()]
    server = serve(mount=True)
    sandbox.sh(f"mkdir mnt/t; chgrp {STRANGER} mnt/t; chmod 770 mnt/t")
    with denied():
        Client(server.hbase, uid=nobody.pw_uid).mutate("t", "a", "mine")
    server.stop()

    (sandbox.path / "group").write_text(f"team:x:{STRANGER}:nobody\n")
    server.command = (
        f"exec unshare --mount bash -ec 'mount --bind group /etc/group; {server.command}'"
    )
    server.start()
    Client(server.hbase, uid=nobody.pw_uid).mutate("t", "a", "mine")


def test_as_user_replaces_the_sockets_owner(start):
    client = Client(start(f"--as-user {STRANGER}").hbase)
    assert client.get("t", "a") == b"a"
    with denied():
        client.mutate("t", "a", "mine")


def test_read_only(start):
    server = start()
    server.stop()
    server.start("-o ro")
    with pytest.raises(Thrown, match="read-only"):
        Client(server.hbase).mutate("t", "a", "mine")


def test_a_request_past_the_limit_is_refused_before_it_arrives(start):
    client = Client(start().hbase)
    start_of_call = Client.frame("Get", {})[4:].ljust(65536, b"\0")
    client.socket.sendall(struct.pack(">I", 256 * 2**20 + 1) + start_of_call)
    with pytest.raises(Thrown, match="RequestTooBigException"):
        client.receive()


def test_malformed_calls_leave_the_connection_usable(start):
    client = Client(start().hbase)
    with pytest.raises(Thrown, match="malformed GetRequest"):
        client.call("Get", {1: b"\xff"})
    with pytest.raises(Thrown, match="more cells than"):
        client.call("Mutate", {1: region("t,,1"), 2: {1: "a", 2: 2, 8: 2**31}})
    assert client.get("t", "a") == b"a"


def test_connections_are_limited(start):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    server = start()

    def is_served():
        with contextlib.suppress(ConnectionError):
            return Client(server.hbase).get("t", "a") == b"a"

    with contextlib.ExitStack() as sockets:
        for _ in range(1023):
            sockets.enter_context(dial(server.hbase))
        last = sockets.enter_context(contextlib.closing(Client(server.hbase)))
        assert last.get("t", "a") == b"a"
        assert not is_served()
    wait_until(is_served, "room for a connection")
    assert "1024 for each user" in server.log


@pytest.mark.root
def test_zookeeper_names_tables_only_to_readers_of_the_root(start, sandbox):
    server = start()
    exists, children, no_node, not_allowed = 3, 8, -101, -102

    def read(operation, path):
        return zookeeper_read(server.zookeeper, operation, path, STRANGER)

    assert read(children, "/hbase/table") == (0, b"\0\0\0\2" + sized(b"hbase:meta") + sized(b"t"))
    assert [read(exists, f"/hbase/table/{name}")[0] for name in "tu"] == [0, no_node]
    sandbox.sh("chmod 711 mnt")
    assert read(children, "/hbase/table") == (not_allowed, b"")
    assert [read(exists, f"/hbase/table/{name}")[0] for name in "tu"] == [not_allowed] * 2

    name = read(children, "/hbase/rs")[1][8:].decode()
    assert name.startswith(server.hbase.replace(":", ","))
    assert [read(exists, f"/hbase/rs/{each}")[0] for each in (name, "other")] == [0, no_node]


def test_calls_past_the_sixteenth_wait_their_turn(start):
    """The client reads no reply, so each call that has started holds a thread."""
    server = start()
    client, deaf = Client(server.hbase), Client(server.hbase)
    client.mutate("t", "a", bytes(8 * 2**20))
    assert deaf.get("t", "b") == b"b"
    deaf.socket.sendall(Client.frame("Mutate", mutation("t", "a", "+", APPEND)) * 20)
    time.sleep(0.5)
    assert 1 <= client.get("t", "a").count(b"+") <= 16
    for _ in range(20):
        deaf.receive()
    assert client.get("t", "a").count(b"+") == 20


def test_a_long_zookeeper_request_ends_its_connection(serve):
    with dial(serve().zookeeper) as zookeeper:
        zookeeper.sendall(struct.pack(">I", 64 * 1024 + 1))
        assert zookeeper.recv(1) == b""


def test_a_silent_connection_is_closed(serve):
    server = serve("--idle 200ms")
    for address in (server.hbase, server.zookeeper):
        with dial(address) as silent:
            assert silent.recv(1) == b""


def test_scanners_are_limited(start):
    client = Client(start().hbase)
    first_region = client.regions()[0]
    scanners = [client.open_scanner(first_region) for _ in range(1025)]
    assert client.next_row(scanners[1]) == b"a"
    with pytest.raises(Thrown, match="UnknownScannerException"):
        client.next_row(scanners[0])


def test_reading_ahead_skips_no_row(start):
    server = start()
    client = Client(server.hbase)
    rows = [f"a{i:03}".encode() for i in range(100)]
    for row in rows:
        client.mutate("t", row, bytes(100))
    scan = {1: region(client.regions()[0]), 2: {3: "a0", 4: "b", 10: 1000}, 4: 50}

    found, page = [], client.call("Scan", scan)
    while True:
        found += [row for result in page[5] for row, _ in cells(result)]
        if not page[8][0]:
            break
        page = client.call("Scan", {3: page[2][0], 4: 50})
    assert found == rows

    scanner = client.call("Scan", scan)[2][0]
    time.sleep(0.2)
    with pytest.raises(Thrown, match="ScannerResetException"):
        client.next_row(scanner)

    old_client = Client(server.hbase, release="1.3.6")
    scanner = old_client.call("Scan", scan)[2][0]
    time.sleep(0.2)
    with pytest.raises(Thrown, match="UnknownScannerException: the scan now asks"):
        old_client.next_row(scanner)


def test_a_lease_runs_out(start):
    client = Client(start("--lease 100ms").hbase)
    scanner = client.open_scanner(client.regions()[0])
    time.sleep(0.6)
    with pytest.raises(Thrown, match="UnknownScannerException"):
        client.next_row(scanner)


def test_slow_clients_delay_nobody(start, sandbox):
    server = start()
    client, deaf, mute = (Client(server.hbase) for _ in range(3))
    client.mutate("t", "a", bytes(2**20))
    deaf.socket.sendall(Client.frame("Mutate", mutation("t", "a", "+", APPEND)) * 40)
    mute.socket.sendall(Client.frame("Mutate", mutation("t", "a", "half"))[:-2])
    assert deaf.socket.recv(1)
    for _ in range(20):
        client.mutate("t", "a", "-", APPEND)
    assert client.get("t", "a").count(b"-") == 20
    sandbox.sh("printf free > mnt/t/a/d:other")
    server.stop()


def test_a_repeated_increment_counts_once(start):
    client = Client(start().hbase)
    for nonce in (11, 12, 11, 0, 0):
        client.mutate("t", "n", struct.pack(">q", 1), INCREMENT, nonce)
    assert client.get("t", "n") == struct.pack(">q", 4)


def test_no_acknowledged_write_is_lost_to_a_kill(start):
    server = start("-o flush_size=64K")
    for generation in range(3):
        client = Client(server.hbase)
        rows = [f"{generation}-{i}" for i in range(300)]
        calls = [Client.frame("Mutate", mutation("t", row, row * 100)) for row in rows]
        for call in calls[:200]:
            client.socket.sendall(call)
            client.receive()
        client.socket.sendall(b"".join(calls[200:]))
        server.kill()
        server.start()
        client = Client(server.hbase)
        assert [row for row in rows[:200] if client.get("t", row) != row.encode() * 100] == []
