import errno
import os

import pytest
import truststore
from servers import first_legal

from pacbench.errors import UsageError
from pacbench.players.http import transport

PROXY = "http://proxy.invalid:3128"


@pytest.fixture(autouse=True)
def _no_settings(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("SSL_CERT"):
            monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("variables", "url", "proxy"),
    [
        ({"ALL_PROXY": PROXY}, "https://a.invalid", PROXY),
        (
            {"ALL_PROXY": "socks5://x", "HTTPS_PROXY": "proxy.invalid:3128"},
            "https://a.invalid",
            PROXY,
        ),
        ({"ALL_PROXY": PROXY, "NO_PROXY": "a.invalid:8000"}, "http://a.invalid:8000", None),
        ({"ALL_PROXY": PROXY, "NO_PROXY": "a.invalid:8000"}, "http://a.invalid:9000", PROXY),
        ({"ALL_PROXY": PROXY, "NO_PROXY": "a.invalid:443"}, "https://a.invalid", None),
        ({"ALL_PROXY": PROXY, "NO_PROXY": ".invalid"}, "https://a.invalid", None),
        ({"HTTP_PROXY": PROXY}, "http://0.0.0.0:8000", None),
        ({"HTTP_PROXY": PROXY}, "http://[::]:8000", None),
    ],
)
def test_the_proxy_that_the_environment_names(monkeypatch, variables, url, proxy):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert transport.proxy_for(url) == proxy


def test_a_socks_proxy_is_named_and_not_bypassed(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks5://user:password@proxy.invalid")
    with pytest.raises(UsageError, match="only HTTP proxies") as caught:
        transport.proxy_for("https://a.invalid")
    assert "password" not in str(caught.value)


def test_requests_go_through_all_proxy(cli, serve, monkeypatch):
    proxy = serve(first_legal)
    monkeypatch.setenv("ALL_PROXY", proxy.url)
    monkeypatch.setattr(transport, "is_this_machine", lambda host: False)
    server = serve(first_legal)
    cli("record", f"{server.url}/ask", "-o", "game.zst").expect(0)
    assert (proxy.requests[0].path, server.requests) == (f"{server.url}/ask", [])


def test_macos_uses_the_systems_roots_unless_others_are_named(monkeypatch):
    monkeypatch.setattr(transport.sys, "platform", "darwin")
    assert isinstance(transport.tls_context(), truststore.SSLContext)
    monkeypatch.setenv("SSL_CERT_FILE", "roots.pem")
    assert transport.tls_context() is True


def test_a_refusal_is_named_by_its_type_and_not_by_its_number():
    refusal = ConnectionRefusedError(errno.EINVAL, "?")
    assert transport._why_not_connected(refusal) == "connection refused"
