"""A real RFC 3161 authority on loopback: `openssl ts`, under a root of its own."""

import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

_CONFIG = """[tsa]
default_tsa = own
[own]
serial = serial
signer_cert = signer.pem
signer_key = signer.key
signer_digest = sha256
default_policy = 1.2.3.4
digests = sha256
ess_cert_id_alg = sha256
"""
Handler = Callable[[BaseHTTPRequestHandler, bytes], tuple[int, dict[str, str], bytes]]


@contextmanager
def on_loopback(handle: Handler) -> Iterator[str]:
    """Serve `handle(request, body) -> (status, headers, body)`, and give its address."""

    class Requests(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            status, headers, body = handle(self, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(body)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST  # noqa: N815

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Requests) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _write_certificates(folder: Path, name: str, lifetime: timedelta) -> None:
    now, keys = datetime.now(UTC), {role: ec.generate_private_key(ec.SECP256R1()) for role in ("root", "signer")}
    names = {role: x509.Name.from_rfc4514_string(f"CN={name} {role}") for role in keys}
    uses = {
        "root": x509.BasicConstraints(True, None),
        "signer": x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.TIME_STAMPING]),
    }
    for role, key in keys.items():
        draft = x509.CertificateBuilder(
            names["root"],
            names[role],
            key.public_key(),
            x509.random_serial_number(),
            now - timedelta(1),
            now + lifetime,
        )
        certificate = draft.add_extension(uses[role], critical=True).sign(keys["root"], hashes.SHA256())
        (folder / f"{role}.pem").write_bytes(certificate.public_bytes(Encoding.PEM))
    (folder / "signer.key").write_bytes(keys["signer"].private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))


@dataclass(frozen=True)
class Authority:
    url: str
    root: Path


@contextmanager
def authority(folder: Path, name: str = "Test", lifetime: timedelta = timedelta(1)) -> Iterator[Authority]:
    folder.mkdir(parents=True, exist_ok=True)
    _write_certificates(folder, name, lifetime)
    (folder / "tsa.cnf").write_text(_CONFIG)
    (folder / "serial").write_text("01")

    def reply(_: BaseHTTPRequestHandler, query: bytes) -> tuple[int, dict[str, str], bytes]:
        (folder / "query").write_bytes(query)
        command = ["openssl", "ts", "-reply", "-config", "tsa.cnf", "-queryfile", "query"]
        done = subprocess.run(command, cwd=folder, capture_output=True, check=True)
        return 200, {"Content-Type": "application/timestamp-reply"}, done.stdout

    with on_loopback(reply) as url:
        yield Authority(url, folder.absolute() / "root.pem")
