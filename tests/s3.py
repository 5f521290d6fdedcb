"""An S3 server on loopback, behind a gate that logs requests and can fail them."""

import logging
import threading
import urllib.request
from itertools import count

import pytest

KEY, SECRET = "AKIALOOPBACK", "very/secret+key"
_buckets = count()


class Bucket:
    def __init__(self, server):
        self._server, self.name = server, f"bucket{next(_buckets)}"
        self.requests = server.requests
        self._address = f"127.0.0.1:{server.port}"
        self._send("PUT", "")
        self.requests.clear()

    def _send(self, method, path, data=None):
        request = urllib.request.Request(
            f"http://{self._address}/{self.name}/{path}",
            data,
            {"Content-Type": "application/octet-stream"},
            method=method,
        )
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()

    def put(self, path, data):
        self._send("PUT", path, data)

    def uri(self, path=""):
        options = f"endpoint_override={self._address}&scheme=http&region=us-east-1"
        return f"s3://{KEY}:{SECRET}@{self.name}/{path}?{options}"

    def objects(self):
        """The bytes of each object but folder markers, as the server holds them."""
        from moto.s3.models import s3_backends

        keys = s3_backends["123456789012"]["aws"].buckets[self.name].keys
        return {name: keys[name].value for name in list(keys) if not name.endswith("/")}

    def fail(self, rule):
        """`rule(method, path)` gives a status to answer with, or None."""
        self._server.rule = rule


@pytest.fixture(scope="module")
def s3_server():
    moto = pytest.importorskip("moto.server")
    from werkzeug.serving import make_server

    backend = moto.create_backend_app("s3")

    def gate(environ, start_response):
        request = environ["REQUEST_METHOD"], environ["PATH_INFO"]
        server.requests.append((*request, environ.get("HTTP_RANGE")))
        if status := server.rule(*request):
            start_response(f"{status} Refused", [("Content-Length", "0")])
            return []
        return backend(environ, start_response)

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, gate, threaded=True)
    server.requests = []
    thread = threading.Thread(target=server.serve_forever, args=(0.01,))
    thread.start()
    yield server
    server.shutdown()
    thread.join()


@pytest.fixture
def bucket(s3_server, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setattr("minddata.storage.remote.RETRY_SECONDS", (0, 0, 0))
    s3_server.rule = lambda method, path: None
    return Bucket(s3_server)
