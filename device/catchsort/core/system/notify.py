"""Tells systemd how a service is doing (sd_notify). Outside a service it does nothing."""

import contextlib
import os
import socket


def notify(message: str) -> None:
    """Send `READY=1`, `WATCHDOG=1`, `STATUS=...` or `STOPPING=1`. It never blocks."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.setblocking(False)
            systemd.sendto(message.encode(), "\0" + address[1:] if address[0] == "@" else address)
