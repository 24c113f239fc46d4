"""The workload: a page that counts its visitors in the database."""

import http.server
import os
import urllib.request

import service


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        credentials = {"Authorization": "Bearer " + os.environ["PASSWORD"]}
        request = urllib.request.Request(os.environ["DATABASE"] + "/visits", b"", credentials)
        try:
            with urllib.request.urlopen(request, timeout=10) as response:
                visitor = int(response.read())
        except OSError as error:
            self.send_error(http.HTTPStatus.BAD_GATEWAY, explain=f"cannot reach the database: {error}")
            return
        self.send_response(http.HTTPStatus.OK)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.end_headers()
        self.wfile.write(f"{os.environ['GREETING']}, visitor {visitor}\n".encode())


if __name__ == "__main__":
    service.serve(Handler)
