"""The workload. POST /NAME adds one to a counter, and PUT / takes a peer's counters.

Counters only grow, so replicas agree by keeping the higher value of each.
"""

import contextlib
import hmac
import http.server
import json
import logging
import os
import sqlite3
import threading
import urllib.request

import service

CREDENTIALS = "Bearer " + os.environ["PASSWORD"]
ADD = "INSERT INTO counters VALUES (?, 1) ON CONFLICT DO UPDATE SET n = n + 1 RETURNING n"
MERGE = "INSERT INTO counters VALUES (?, ?) ON CONFLICT DO UPDATE SET n = max(n, excluded.n)"


def query(statement: str, *values: str | int) -> list[sqlite3.Row]:
    with contextlib.closing(sqlite3.connect(os.environ["DATA"])) as db, db:
        return db.execute(statement, values).fetchall()


def replicate() -> None:
    counters = json.dumps(query("SELECT name, n FROM counters")).encode()
    for peer in os.environ["PEERS"].split():
        request = urllib.request.Request(peer, counters, {"Authorization": CREDENTIALS}, method="PUT")
        try:
            urllib.request.urlopen(request, timeout=5).close()
        except OSError as error:
            logging.warning("%s is behind until the next write: %s", peer, error)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        if self.authorized():
            count = query(ADD, self.path)[0][0]
            replicate()
            self.reply(str(count))

    def do_PUT(self) -> None:
        if self.authorized():
            for name, count in json.loads(self.rfile.read(int(self.headers["Content-Length"]))):
                query(MERGE, name, count)
            self.reply("")

    def authorized(self) -> bool:
        if hmac.compare_digest(self.headers.get("Authorization", "").encode(), CREDENTIALS.encode()):
            return True
        self.send_error(http.HTTPStatus.UNAUTHORIZED)
        return False

    def reply(self, text: str) -> None:
        self.send_response(http.HTTPStatus.OK)
        self.end_headers()
        self.wfile.write(text.encode())


if __name__ == "__main__":
    query("CREATE TABLE IF NOT EXISTS counters (name TEXT PRIMARY KEY, n INTEGER)")
    threading.Thread(target=replicate).start()  # a change of peers restarts the server
    service.serve(Handler)
