"""A bare client of HBase's RPC, for what the Java client will not do or is slow to start for."""

import os
import socket
import struct
from collections import defaultdict

from harness import TIMEOUT

APPEND, INCREMENT, PUT, DELETE = range(4)


class Thrown(Exception):
    """An exception from the server, as Java would print it."""


def varint(number):
    out = b""
    while number >= 0x80:
        out += bytes([number & 0x7F | 0x80])
        number >>= 7
    return out + bytes([number])


def delimited(data):
    return varint(len(data)) + data


def encode(fields):
    """A message from {number: value}. A value is a number, text, bytes, a message or a list."""
    out = b""
    for number, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, int):
                out += varint(number << 3) + varint(value)
            else:
                data = encode(value) if isinstance(value, dict) else os.fsencode(value)
                out += varint(number << 3 | 2) + delimited(data)
    return out


def take_varint(data):
    end = next(i for i, byte in enumerate(data) if byte < 0x80) + 1
    return sum((byte & 0x7F) << 7 * i for i, byte in enumerate(data[:end])), data[end:]


def take_delimited(data):
    size, data = take_varint(data)
    return data[:size], data[size:]


def decode(data):
    """{number: [value...]}, where a nested message stays bytes."""
    fields = defaultdict(list)
    while data:
        tag, data = take_varint(data)
        value, data = take_delimited(data) if tag & 7 else take_varint(data)
        fields[tag >> 3].append(value)
    return fields


def sized(data):
    return struct.pack(">I", len(data)) + data


def dial(address, uid=None):
    """A socket belongs to the user who makes it."""
    host, _, port = address.rpartition(":")
    own_uid = os.geteuid()
    os.seteuid(own_uid if uid is None else uid)
    try:
        return socket.create_connection((host.strip("[]"), int(port)), TIMEOUT)
    finally:
        os.seteuid(own_uid)


def region(name):
    return {1: 1, 2: name}


def mutation(table, row, value, kind=PUT, nonce=0):
    """Of the column d:q."""
    change = {1: row, 2: kind, 3: {1: "d", 2: {1: "q", 2: value}}, 9: nonce}
    return {1: region(f"{table},,1"), 2: change}


def cells(result):
    """{(row, FAMILY:QUALIFIER): value}"""
    decoded = map(decode, decode(result)[1])
    return {(c[1][0], (c[2][0] + b":" + c[3][0]).decode()): c[6][0] for c in decoded}


class Client:
    """It always claims to be root."""

    def __init__(self, address, service="ClientService", uid=None, release="2.6.4"):
        self.socket = dial(address, uid)
        self.socket.sendall(
            b"HBas\0P" + sized(encode({1: {1: "root"}, 2: service, 5: {1: release}}))
        )
        self.replies = self.socket.makefile("rb")

    def close(self):
        self.replies.close()
        self.socket.close()

    @staticmethod
    def frame(method, request):
        return sized(delimited(encode({1: 7, 3: method, 4: 1})) + delimited(encode(request)))

    def receive(self):
        length = self.replies.read(4)
        if not length:
            raise ConnectionResetError
        header, rest = take_delimited(self.replies.read(*struct.unpack(">I", length)))
        for exception in decode(header)[2]:
            raise Thrown(decode(exception)[2][0].decode())
        return decode(take_delimited(rest)[0])

    def call(self, method, request):
        self.socket.sendall(self.frame(method, request))
        return self.receive()

    def mutate(self, *arguments, **options):
        return self.call("Mutate", mutation(*arguments, **options))

    def get(self, table, row):
        """The value of the row's first cell, or None."""
        result = self.call("Get", {1: region(f"{table},,1"), 2: {1: row}})[1][0]
        return next(iter(cells(result).values()), None)

    def meta(self):
        found = self.call("Scan", {1: region("hbase:meta,,1"), 2: {}, 4: 1000})[5]
        return {key: value for result in found for key, value in cells(result).items()}

    def regions(self):
        return [row for row, column in self.meta() if column == "info:regioninfo"]

    def open_scanner(self, region_name):
        return self.call("Scan", {1: region(region_name), 2: {}, 4: 0})[2][0]

    def next_row(self, scanner):
        return next(iter(cells(self.call("Scan", {3: scanner, 4: 1})[5][0])))[0]


def zookeeper_read(address, operation, path, uid=None):
    """The status and the body of ZooKeeper's reply, in a session of its own."""
    handshake = sized(bytes(28))
    request = sized(struct.pack(">ii", 1, operation) + sized(path.encode()) + b"\0")
    with dial(address, uid) as session, session.makefile("rb") as replies:
        session.sendall(handshake + request)
        _, reply = (replies.read(*struct.unpack(">I", replies.read(4))) for _ in range(2))
    return struct.unpack(">i", reply[12:16])[0], reply[16:]
