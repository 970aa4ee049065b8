"""A web server on 127.0.0.1 that serves byte ranges, counts what it is asked, and can misbehave."""

import contextlib
import re
import ssl
import subprocess
import threading
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote, urlsplit


def self_signed(folder, name="IP:127.0.0.1"):
    """A server's TLS context, and the path of its certificate."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    make = f"openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName={name}"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context, str(certificate)


class RangeServer(ThreadingHTTPServer):
    """`fault(request)` may change a reply before it is sent, or hold it up."""

    request_queue_size = 256
    block_on_close = False

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.scheme = "https" if tls else "http"
        if tls:
            self.socket = tls.wrap_socket(self.socket, True, do_handshake_on_connect=False)
        self.files = {}
        self.latency = 0
        self.fault = lambda request: None
        self.lock = threading.Lock()
        self.active = 0
        self.reset()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        pass  # A client may hang up.

    def reset(self):
        self.requests = []
        self.most_active = 0

    def url(self, name=""):
        return f"{self.scheme}://127.0.0.1:{self.server_port}/{name}"

    def put(self, name, data):
        self.files[name] = (memoryview(data), f'"{zlib.crc32(data)}"')
        return self.url(name)

    @property
    def bytes_sent(self):
        return sum(request.sent for request in self.requests)

    @contextlib.contextmanager
    def counting(self, request):
        with self.lock:
            request.number = len(self.requests)
            self.requests.append(request)
            self.active += 1
            self.most_active = max(self.most_active, self.active)
        try:
            yield
        finally:
            with self.lock:
                self.active -= 1


class Request:
    def __init__(self, files, path, headers):
        self.name = unquote(urlsplit(path).path[1:])
        self.path, self.asked = path, headers
        self.status, self.headers, self.body = 404, {}, b""
        # The bytes to send before hanging up.
        self.cut = None
        self.sent = 0
        # It comes a few bytes at a time.
        self.trickles = False
        if self.name in files:
            self.data, self.headers["ETag"] = files[self.name]
            self.give(*self.wanted_range())
        elif names := self.entries(files):
            links = "".join(f'<a href="{quote(name)}">.</a>' for name in [*names, "../"])
            self.status, self.body = 200, f'<a href="?C=N;O=D">.</a>{links}'.encode()
            self.headers["Content-Type"] = "text/html"

    def entries(self, files):
        folder = self.name.rstrip("/") + "/" if self.name else ""
        under = (name.removeprefix(folder) for name in files if name.startswith(folder))
        return sorted({"".join(name.partition("/")[:2]) for name in under})

    def wanted_range(self):
        self.first = None
        if "Range" not in self.asked:
            return None, None
        first, last = re.fullmatch(r"bytes=(\d*)-(\d+)", self.asked["Range"]).groups()
        self.first = int(first) if first else max(len(self.data) - int(last), 0)
        return self.first, min(int(last) + 1, len(self.data)) if first else len(self.data)

    def give(self, begin=None, end=None):
        """With no range, the whole file."""
        self.headers.pop("Content-Range", None)
        self.status, self.body = 200, self.data[begin:end]
        if begin is not None:
            self.status = 206 if self.body else 416
            span = f"{begin}-{begin + len(self.body) - 1}" if self.body else "*"
            self.headers["Content-Range"] = f"bytes {span}/{len(self.data)}"

    def refuse(self, status):
        self.status, self.headers, self.body = status, {}, b""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        request = Request(self.server.files, self.path, self.headers)
        request.client = self.client_address
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        length = len(request.body)
        if self.command == "HEAD":
            request.body = b""
        with self.server.counting(request):
            time.sleep(self.server.latency)
            self.server.fault(request)
        self.send_response(request.status)
        for name, value in request.headers.items():
            self.send_header(name, value)
        self.send_header("Content-Length", length if self.command == "HEAD" else len(request.body))
        self.end_headers()
        body = request.body[: request.cut]
        while piece := body[request.sent :][: 100 if request.trickles else 1 << 20]:
            request.sent += len(piece)
            self.wfile.write(piece)
            if request.trickles:
                time.sleep(0.05)
        self.close_connection |= request.cut is not None

    do_HEAD = do_POST = do_GET

    def log_message(self, *message):
        pass
