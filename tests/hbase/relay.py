"""A network between a mount and the real gateway, on loopback, that can be made to fail."""

import contextlib
import select
import socket
import threading


class Relay:
    """Passes bytes to and from the real gateway, until told to act as a bad network."""

    def __init__(self, gateway):
        self._gateway = gateway
        self.lose_reply_to = None  # a method; its next call runs, but the connection then breaks
        self.frozen = False  # requests vanish
        self.requests = []
        self._clients = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"hbase://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def calls(self, method):
        return sum(method.encode() in request for request in self.requests)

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
                threading.Thread(target=self._pass, args=(client, gateway), daemon=True).start()

    def _pass(self, client, gateway):
        doomed = False
        with client, gateway, contextlib.suppress(OSError):
            while True:
                source = select.select([client, gateway], [], [])[0][0]
                data = source.recv(1 << 20)
                if not data or (source is gateway and doomed):
                    return
                if source is gateway:
                    client.sendall(data)
                elif not self.frozen:
                    self.requests.append(data[:40])
                    if self.lose_reply_to and self.lose_reply_to.encode() in data[:40]:
                        self.lose_reply_to, doomed = None, True
                    gateway.sendall(data)


def shut(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
