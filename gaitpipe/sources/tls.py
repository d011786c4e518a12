"""Certificates of https:// and rtsps:// cameras. PyAV's FFmpeg verifies them, but knows no trust store of its own."""

import io
import socket
import ssl
import urllib.request
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import certifi

from gaitpipe.errors import SettingsError

PORTS = {"https": 443, "rtsps": 322}
_NAME_MISMATCH = (62, 64)  # OpenSSL's codes for a host name and for an IP address
MAX_SEGMENT_BYTES = 256 << 20


def trust_store(trusted: str | None) -> str:
    """The PEM file to verify against: the user's, else the system's, else Mozilla's."""
    if trusted is None:
        return ssl.get_default_verify_paths().cafile or certifi.where()
    try:
        _context(path := str(Path(trusted).expanduser()))
    except OSError as error:
        cause = "it holds no certificate in PEM form" if isinstance(error, ssl.SSLError) else error.strerror
        raise SettingsError(f"live.trusted_certificate = {trusted}: {cause}") from None
    return path


def tls_options(url: str, trusted: str | None, timeout: float) -> dict[str, str]:
    """FFmpeg's options. A camera whose very certificate is trusted need not be called by the name in it."""
    options = {"tls_verify": "1", "ca_file": trust_store(trusted)}
    if trusted and urlsplit(url).scheme in PORTS:
        context = _context(options["ca_file"])
        context.check_hostname = False
        with suppress(OSError, ValueError):  # FFmpeg then meets the same fault
            fields, der = _certificate(url, context, timeout)
            body = "".join(ssl.DER_cert_to_PEM_cert(der).splitlines()[1:-1])
            names = [name for kind, name in fields.get("subjectAltName", ()) if kind in ("DNS", "IP Address")]
            names += [name for part in fields["subject"] for kind, name in part if kind == "commonName"]
            if names and body.encode() in b"".join(Path(options["ca_file"]).read_bytes().split()):
                options["verifyhost"] = names[0]
    return options


def certificate_fault(url: str, options: dict[str, str], timeout: float) -> str | None:
    """What is wrong with a server's certificate, if anything. FFmpeg says only "Input/output error"."""
    if urlsplit(url).scheme not in PORTS:
        return None
    context = _context(options["ca_file"])
    context.check_hostname = "verifyhost" not in options
    try:
        _certificate(url, context, timeout)
    except ssl.SSLCertVerificationError as error:
        cause = "it is for another name" if error.verify_code in _NAME_MISMATCH else error.verify_message
        return f"its certificate is not trusted ({cause}); save a camera's own and name it in live.trusted_certificate"
    except ssl.SSLError:
        return "it does not answer with TLS; try http:// or rtsp://, or another port"
    except (OSError, ValueError):
        pass
    return None


def playlist_opener(url: str, options: dict[str, str], timeout: float) -> Callable[..., io.BytesIO] | None:
    """What fetches an HLS playlist over https and its segments, for which FFmpeg would forget the trust store."""
    camera = urlsplit(url)
    if camera.scheme != "https" or not camera.path.lower().endswith(".m3u8"):
        return None
    passwords = urllib.request.HTTPPasswordMgrWithDefaultRealm()
    if camera.username:
        server = f"https://{camera.netloc.rpartition('@')[2]}/"
        passwords.add_password(None, server, unquote(camera.username), unquote(camera.password or ""))
    context = _context(options["ca_file"])
    context.check_hostname = "verifyhost" not in options
    opener = urllib.request.build_opener(
        urllib.request.HTTPSHandler(context=context),
        urllib.request.HTTPBasicAuthHandler(passwords),
        urllib.request.HTTPDigestAuthHandler(passwords),
    )

    def fetch(address: str, flags: int, ffmpeg_options: dict[str, str]) -> io.BytesIO:
        try:
            parts = urlsplit(address)
            if parts.scheme != "https":
                raise OSError(0, "its playlist names something other than an https address")
            with opener.open(parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl(), timeout=timeout) as reply:
                return io.BytesIO(reply.read(MAX_SEGMENT_BYTES))
        except (OSError, HTTPException, ValueError) as error:  # the last two may quote the address
            cause = getattr(error, "strerror", None) or getattr(error, "reason", "a part of it could not be fetched")
            raise OSError(0, str(cause)) from None

    return fetch


def _context(store: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # a camera's certificate may be trusted without its issuer
    context.load_verify_locations(store)
    return context


def _certificate(url: str, context: ssl.SSLContext, timeout: float) -> tuple[dict[str, Any], bytes]:
    """The verified certificate of the address's server, as fields and as DER. Nothing is sent but the handshake."""
    parts = urlsplit(url)
    with (
        socket.create_connection((parts.hostname, parts.port or PORTS[parts.scheme]), timeout) as plain,
        context.wrap_socket(plain, server_hostname=parts.hostname) as secure,
    ):
        return secure.getpeercert() or {}, secure.getpeercert(binary_form=True) or b""
