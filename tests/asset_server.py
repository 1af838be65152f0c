"""An HTTPS server on loopback that misbehaves as told, under a certificate of its own."""

import os
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        acts = self.server.acts
        (acts.pop(0) if len(acts) > 1 else acts[0])(self)

    def do_PUT(self):
        self.server.uploads[self.path] = self.rfile.read(int(self.headers["Content-Length"]))
        self.do_GET()

    def answer(self, code, body=b"", **headers):
        self.send_response(code)
        for name, value in {"Content_Length": len(body), **headers}.items():
            if value is not None:
                self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def serving(content, *, most=None, stall=False, ranges=True):
    """Promises all that is asked, sends `most` bytes of it, and then hangs up or stalls."""

    def act(handler):
        start = int(handler.headers.get("Range", "bytes=0-")[6:-1]) if ranges else 0
        if start >= len(content):
            return handler.answer(416, b"no such range")
        span = f"bytes {start}-{len(content) - 1}/{len(content)}" if start else None
        handler.answer(
            206 if start else 200, content[start:][:most], Content_Length=len(content) - start, Content_Range=span
        )
        return stall and handler.server.released.wait(60)

    return act


def answering(code, body=b"", **headers):
    return lambda handler: handler.answer(code, body, **headers)


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    path = tmp_path_factory.mktemp("tls") / "server.pem"
    flags = "-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test"
    flags += " -addext subjectAltName=IP:127.0.0.1"
    try:
        subprocess.run(
            ["openssl", "req", *flags.split(), "-keyout", path.with_suffix(".key"), "-out", path],
            check=True,
            capture_output=True,
        )
    except FileNotFoundError:
        pytest.skip("needs the openssl command")
    return path


@pytest.fixture
def server(certificate, tmp_path, monkeypatch):
    """Each request gets the next of its `acts`, or the last. It is the S3 endpoint too, with no keys."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as own:
        own.socket = context.wrap_socket(own.socket, server_side=True)
        own.handle_error = lambda *_: None  # a client may hang up
        own.url, own.cache = f"https://127.0.0.1:{own.server_port}", tmp_path / "asset cache"
        own.requests, own.uploads, own.acts, own.released = [], {}, [answering(404)], threading.Event()
        for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        for name, value in {
            "CURL_CA_BUNDLE": certificate,
            "NEXUS_ASSET_CACHE": own.cache,
            "AWS_ENDPOINT_URL": own.url,
            "AWS_CONFIG_FILE": tmp_path / "aws-config",
            "AWS_SHARED_CREDENTIALS_FILE": tmp_path / "aws-credentials",
        }.items():
            monkeypatch.setenv(name, str(value))
        threading.Thread(target=own.serve_forever, args=(0.01,), daemon=True).start()
        yield own
        own.released.set()
        own.shutdown()
