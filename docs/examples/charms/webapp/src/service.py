"""Runs an HTTP server that outlives the hook, with neither root nor systemd.

A charm can use no file outside itself, so database and webapp each have this one.
"""

import fcntl
import hashlib
import http.server
import os
import pathlib
import select
import signal
import socket
import subprocess
import sys

# The server inherits a lock on this file, so the pid in it is good while it is locked.
RECORD = pathlib.Path(".service")


def ensure(script: str, address: tuple[str, int], **settings: str) -> None:
    """Have the script serving, with the settings as its environment. A change restarts it."""
    wanted = repr((pathlib.Path(script).read_text(), address, settings))
    digest = hashlib.sha256(wanted.encode()).hexdigest()
    if (running := _running()) and running[1] == digest:
        return
    stop()
    # The socket is made here, so requests can queue from the moment that the hook ends.
    with RECORD.open("w") as record, socket.create_server(address) as listener:
        fcntl.flock(record, fcntl.LOCK_EX)
        with open("service.log", "a") as log:
            server = subprocess.Popen(
                [sys.executable, script],
                env=settings,
                stdin=listener.fileno(),
                stdout=log,
                stderr=log,
                pass_fds=[record.fileno()],
                start_new_session=True,
            )
        print(server.pid, digest, file=record)


def stop() -> None:
    """End the server, if it is running, and wait until it has gone."""
    if running := _running():
        with open(os.pidfd_open(running[0])) as process:
            signal.pidfd_send_signal(process.fileno(), signal.SIGTERM)
            select.select([process], [], [])


def serve(handler: type[http.server.BaseHTTPRequestHandler]) -> None:
    """Serve on the socket that ensure has made. This is for the script to call."""
    server = http.server.ThreadingHTTPServer(("", 0), handler, bind_and_activate=False)
    server.socket = socket.socket(fileno=sys.stdin.fileno())
    server.serve_forever()


def _running() -> tuple[int, str] | None:
    RECORD.touch()
    with RECORD.open() as record:
        try:
            fcntl.flock(record, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            pid, digest = record.read().split()
            return int(pid), digest
    return None
