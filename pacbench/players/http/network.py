"""What the machine's own settings say about reaching a server: proxies, and whom to trust."""

import ipaddress
import os
import ssl
import sys
import urllib.request
from urllib.parse import urlsplit

import aiohttp

from pacbench.errors import UsageError


def proxy_for(url: str) -> str | None:
    """Looked up once: aiohttp's own lookup would add a millisecond to every answer."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    port = parts.port or (443 if parts.scheme == "https" else 80)
    names = [host, f"[{host}]:{port}" if ":" in host else f"{host}:{port}"]
    if _is_this_machine(host) or any(map(urllib.request.proxy_bypass, names)):
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if proxy and "://" not in proxy:
        return f"http://{proxy}"
    if proxy and not proxy.lower().startswith(("http://", "https://")):
        raise UsageError(
            "only HTTP proxies are supported, and the environment names another kind: set "
            f"{parts.scheme.upper()}_PROXY to an HTTP one, or add the host to NO_PROXY"
        )
    return proxy


def _is_this_machine(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified  # Servers print 0.0.0.0 as their own.


def tls_context() -> ssl.SSLContext | bool:
    """True for OpenSSL's roots. On macOS and Windows the system has the ones that are kept up."""
    has_own_roots = os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")
    if has_own_roots or sys.platform not in ("darwin", "win32"):
        return True
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def handshake_error(error: Exception) -> BaseException | None:
    """TLS that breaks off later, or with no word, is only a dropped connection."""
    if not isinstance(error, aiohttp.ClientSSLError):
        return None
    cause = getattr(error, "certificate_error", None) or error.__cause__ or error
    return None if isinstance(cause, ssl.SSLEOFError) else cause


def tls_advice(error: BaseException) -> str:
    """Never to drop TLS, which would send the key in clear."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return (
            "if the certificate is sound, this Python lacks its root: name a file of roots in "
            "SSL_CERT_FILE"
        )
    return "check that this is the port on which the server speaks TLS"
