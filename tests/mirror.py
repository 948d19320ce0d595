"""A server on this machine that stands in for micromamba's release page, and for a dead proxy."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from processing_provider.setup import micromamba
from scripts import conda


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        """The release page redirects to the file."""
        folder, _, name = self.path.rpartition("/")
        if folder.endswith("/release"):
            self._answer(302, Location=f"{self.server.address}/files/{name}")
        elif folder.endswith("/files"):
            program = conda.micromamba(
                micromamba.VERSION, micromamba.BUILD, platform=name.removeprefix("micromamba-")
            )
            self._answer(200, program.read_bytes())
        else:
            self._answer(200, b"<html>Sign in to use this network</html>")

    def do_CONNECT(self):
        self.server.sign_ins.append(self.headers["Proxy-Authorization"])
        self._answer(403)

    def _answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *words):
        pass


@contextmanager
def mirror():
    """As a proxy it forwards nothing, and lists in ``sign_ins`` who asked."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.sign_ins, server.address = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
