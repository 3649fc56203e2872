"""A bucket in fake-gcs-server, behind a proxy that makes the faults which the fake cannot."""

import http.client
import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

SERIAL = itertools.count()


def call(address, method, path, body=None, headers=None):
    connection = http.client.HTTPConnection(address, timeout=30)
    try:
        connection.request(method, path, body, headers or {})
        reply = connection.getresponse()
        return reply.status, reply.getheaders(), reply.read()
    finally:
        connection.close()


class Relay(BaseHTTPRequestHandler):
    def relay(self):
        bucket = self.server.bucket
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = f"{self.command} {self.path} {body[:600]!r}"
        bucket.requests.append((request, len(body)))
        status, headers, content = bucket.before(request), [], b"{}"
        if not status:
            status, headers, content = call(bucket.fake, self.command, self.path, body, dict(self.headers))
            if replaced := bucket.after(request):
                status, headers, content = replaced, [], b"{}"
        self.send_response(status)
        for name, value in headers:
            if name.lower() not in ("content-length", "transfer-encoding", "connection"):
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = relay

    def log_message(self, *_):
        pass


class Bucket:
    """`before` and `after` see each request, and may give a status to answer with. By `after`, it has landed."""

    def __init__(self, fake):
        self.fake = fake
        self.name = f"bucket-{next(SERIAL)}"
        self.requests = []
        self.before = self.after = lambda _: None
        self._ask("POST", "/storage/v1/b", json.dumps({"name": self.name}))
        self._proxy = ThreadingHTTPServer(("127.0.0.1", 0), Relay)
        self._proxy.bucket = self
        self._proxy.handle_error = lambda *_: None  # A run that is killed leaves in the middle of a request.
        threading.Thread(target=self._proxy.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._proxy.shutdown()
        self._proxy.server_close()

    def at(self, path, **more):
        return {"gcs": {"url": f"gs://{self.name}/{path}", "emulator": f"127.0.0.1:{self._proxy.server_port}"} | more}

    def put(self, name, content, query=""):
        self._ask("POST", f"/upload/storage/v1/b/{self.name}/o?uploadType=media&name={quote(name)}{query}", content)

    def get(self, name):
        return self._ask("GET", f"/storage/v1/b/{self.name}/o/{quote(name, safe='')}?alt=media")

    def remove(self, name):
        self._ask("DELETE", f"/storage/v1/b/{self.name}/o/{quote(name, safe='')}")

    def names(self, prefix):
        listing = json.loads(self._ask("GET", f"/storage/v1/b/{self.name}/o?prefix={quote(prefix)}"))
        return sorted(item["name"] for item in listing.get("items", []))

    def rows(self, folder="out/"):
        """Of all objects that are not hidden."""
        names = [name for name in self.names(folder) if "/." not in name]
        return [json.loads(line) for name in names for line in self.get(name).splitlines()]

    def ids(self):
        return [row["id"] for row in self.rows()]

    def _ask(self, method, path, body=None):
        status, _, content = call(self.fake, method, path, body)
        assert status < 300, content
        return content
