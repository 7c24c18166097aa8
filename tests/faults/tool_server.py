import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ToolServer(ThreadingHTTPServer):
    """What the tool fetches. `on_call(name)` is its effect, and gives the answer's status."""

    def __init__(self, on_call):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.on_call, self.url = on_call, f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A worker that was killed does not wait for its answer."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status = self.server.on_call(self.path.strip("/"))
        self.wfile.write(b"HTTP/1.0 %d Status\r\nContent-Type: text/plain\r\n\r\nDone." % status)
