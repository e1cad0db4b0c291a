"""The socket of a server, opened before it starts, so that a port that is taken is bad input."""

import socket

from darebench_core.errors import BadInput


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = f"cannot listen on {host}:{port}: {error.strerror}"
        raise BadInput(cause, field="--port", remedy="Choose another address.") from None
    # Connections inherit it. Without it a reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
