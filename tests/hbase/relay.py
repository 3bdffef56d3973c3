"""A network between a mount and the real gateway, on loopback, that can be made to fail."""

import contextlib
import enum
import select
import socket
import threading


class Fault(enum.Enum):
    VANISH = enum.auto()  # the request is never delivered
    LOSE_REPLY = enum.auto()  # it runs, but the connection then breaks
    OVERSIZE = enum.auto()  # it is answered with the start of a reply that is too large


def method_of(request):
    """Empty for a later piece of a long request."""
    if not request.startswith(b"\x80\x01\0\x01"):
        return ""
    return request[8 : 8 + int.from_bytes(request[4:8], "big")].decode()


def oversized_reply(request):
    header_size = 12 + len(method_of(request))
    return b"\x80\x01\0\x02" + request[4:header_size] + b"\x0f\0\0\x0c\x7f\0\0\0"


class Relay:
    """Passes bytes to and from the real gateway, until told to act as a bad network."""

    def __init__(self, gateway):
        self._gateway = gateway
        self.meddle = lambda request: None  # runs as each is on its way, and may return a Fault
        self.requests = []
        self._clients = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"hbase://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def once(self, methods, action):
        """At the next call of one of the methods, causes a Fault or runs a function."""

        def meddle(request):
            if method_of(request) not in methods.split():
                return None
            self.meddle = lambda request: None
            return action if isinstance(action, Fault) else action()

        self.meddle = meddle

    def methods(self):
        return [method for method in map(method_of, self.requests) if method]

    def hang_up(self):
        while self._clients:
            shut(self._clients.pop())

    def close(self):
        shut(self._listener)
        self.hang_up()

    def _accept(self):
        host, port = self._gateway.removeprefix("hbase://").split(":")
        with self._listener, contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self._clients.append(client)
                gateway = socket.create_connection((host, int(port)))
                for end in (client, gateway):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                threading.Thread(target=self._pass, args=(client, gateway), daemon=True).start()

    def _pass(self, client, gateway):
        fault = None
        with client, gateway, contextlib.suppress(OSError):
            while True:
                source = select.select([client, gateway], [], [])[0][0]
                data = source.recv(1 << 20)
                if not data or (source is gateway and fault is Fault.LOSE_REPLY):
                    return
                if source is gateway:
                    client.sendall(data)
                    continue
                self.requests.append(data)
                if method_of(data):
                    fault = self.meddle(data)
                if fault is Fault.OVERSIZE:
                    client.sendall(oversized_reply(data))
                elif fault is not Fault.VANISH:
                    gateway.sendall(data)


def shut(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
