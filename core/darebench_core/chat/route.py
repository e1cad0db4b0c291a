"""How one endpoint is reached: its URLs, headers, certificates and proxy, and the secrets among them."""

import ipaddress
import json
import re
import socket
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote

import httpx

from darebench_core.errors import BadInput
from darebench_core.files.text import read_text
from darebench_core.spec.model import ModelSpec
from darebench_core.streams import ACCEPT_ENCODING

CONNECT_SECONDS = 6
_OPERATION = re.compile(r"/(chat/completions|responses|messages)$")
_VERSIONED = re.compile(r"/v\d[^/]*(/openai)?$|/deployments/[^/]+$")
_HOST = re.compile(rb"[A-Za-z0-9._:-]+")
_HEADER_VALUE = re.compile(r"[\x21-\x7e]([\x20-\x7e]*[\x21-\x7e])?")
# A reply may rightly be silent for many minutes, so a dead peer is found by the kernel and not by a timer.
_KEEPALIVE = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)] + [
    (socket.IPPROTO_TCP, getattr(socket, option), value)
    for option, value in (("TCP_KEEPIDLE", 30), ("TCP_KEEPINTVL", 10), ("TCP_KEEPCNT", 6))
    if hasattr(socket, option)
]


@dataclass(frozen=True)
class Route:
    bases: tuple[httpx.URL, ...]  # what `base_url` may mean, likeliest first
    headers: Mapping[str, str] = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)
    tls: ssl.SSLContext
    proxy: str | None = field(repr=False)

    def open(self) -> httpx.AsyncClient:
        """No limit on streams or on silence. A redirect would take the key, so none is followed."""
        transport = httpx.AsyncHTTPTransport(
            verify=self.tls,
            proxy=self.proxy,
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=20),
            socket_options=_KEEPALIVE,
        )
        return httpx.AsyncClient(
            transport=transport,
            headers=dict(self.headers),
            timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
            follow_redirects=False,
            trust_env=False,
        )

    def scrub(self, text: str) -> str:
        for secret in sorted(self.secrets, key=len, reverse=True):
            escaped = json.dumps(secret)[1:-1]
            for form in (secret, quote(secret, safe=""), escaped, escaped.replace("/", "\\/")):
                text = text.replace(form, "[secret]")
        return text


def below(base: httpx.URL, path: str) -> httpx.URL:
    """`path` under `base`, whose query is kept."""
    stem, mark, query = base.raw_path.partition(b"?")
    return base.copy_with(raw_path=stem.rstrip(b"/") + path.encode() + mark + query)


def route_to(spec: ModelSpec, environ: Mapping[str, str]) -> Route:
    """Reads the keys and certificates that `spec` names. Raises BadInput."""
    if spec.base_url is None:
        raise _bad(spec, "base_url", "is required", "Add one, such as http://127.0.0.1:8000/v1.")
    url = _parse_url(spec, "base_url", spec.base_url)
    hidden = {name: _variable(spec, "headers_env", var, environ) for name, var in spec.headers_env.items()}
    key = _key(spec, environ)
    proxy = proxy_for(spec, url, environ)
    for name, value in spec.headers.items():
        _check_header(spec, "headers", name, value)
    # The last word covers a value such as "Bearer abc", of which a server may echo only "abc".
    secrets = [key, *hidden.values(), *(value.split()[-1] for value in hidden.values())]
    secrets.append(proxy and unquote(httpx.URL(proxy).password))
    return Route(
        bases=_bases(url, spec),
        headers=_merged(
            {"user-agent": "darebench"} | ACCEPT_ENCODING, _api_headers(spec, url, key), spec.headers, hidden
        ),
        # A stand-in such as "x" is no secret, and scrubbing it would make every message unreadable.
        secrets=tuple(secret for secret in secrets if secret and len(secret) > 3),
        tls=_tls(spec, url),
        proxy=proxy,
    )


def _merged(*layers: Mapping[str, str]) -> dict[str, str]:
    return {name.lower(): value for layer in layers for name, value in layer.items()}


def _bad(spec: ModelSpec, name: str, cause: str, remedy: str) -> BadInput:
    return BadInput(f"{cause} (for {spec.name})", field=name, remedy=remedy)


def _parse_url(spec: ModelSpec, name: str, text: str) -> httpx.URL:
    remedy = "Write it in full, as in http://127.0.0.1:8000/v1 or https://openrouter.ai/api/v1."
    try:
        url = httpx.URL(text.strip())
        usable = url.scheme in ("http", "https") and bool(_HOST.fullmatch(url.raw_host))
        usable = usable and (url.port is None or 0 < url.port < 65536)
    except (httpx.InvalidURL, UnicodeError):
        usable = False
    if not usable or re.search(r"\s", text.strip()):
        shown = re.sub(r"[^/]*@", "", text)
        raise _bad(spec, name, f"{shown!r} is not an http or https URL", remedy)
    return url.copy_with(fragment=None)


def _bases(url: httpx.URL, spec: ModelSpec) -> tuple[httpx.URL, ...]:
    stem, mark, query = url.raw_path.decode().partition("?")
    stem, was_whole = _OPERATION.subn("", stem.rstrip("/"))
    if url.host == "openrouter.ai":
        paths = ["/api/v1"]
    elif was_whole or _VERSIONED.search(stem):
        paths = [stem]
    elif not stem or spec.api == "anthropic":
        paths = [f"{stem}/v1", stem]
    else:
        paths = [stem, f"{stem}/v1"]
    return tuple(url.copy_with(raw_path=f"{path or '/'}{mark}{query}".encode()) for path in paths)


def _key(spec: ModelSpec, environ: Mapping[str, str]) -> str | None:
    if spec.api_key_env and spec.api_key_file:
        raise _bad(spec, "api_key_file", "cannot be given with api_key_env", "Keep one of them.")
    if spec.api_key_env:
        return _variable(spec, "api_key_env", spec.api_key_env, environ)
    if not spec.api_key_file:
        return None
    try:
        key = read_text(Path(spec.api_key_file).expanduser()).strip()
    except (BadInput, ValueError) as error:
        cause = f"{spec.api_key_file}: {getattr(error, 'cause', error)}"
        raise _bad(spec, "api_key_file", cause, "Name a file that holds only the key.") from None
    _check_header(spec, "api_key_file", spec.api_key_file, key)
    return key


def _variable(spec: ModelSpec, name: str, variable: str, environ: Mapping[str, str]) -> str:
    value = environ.get(variable, "").strip()
    if not value:
        raise _bad(spec, name, f"the variable {variable} is not set", f"Set it: export {variable}=...")
    _check_header(spec, name, variable, value)
    return value


def _check_header(spec: ModelSpec, name: str, source: str, value: str) -> None:
    if not _HEADER_VALUE.fullmatch(value):
        cause = f"the value of {source} cannot be sent in a header"
        raise _bad(spec, name, cause, "It must be one line of printable ASCII, and not empty.")


def _api_headers(spec: ModelSpec, url: httpx.URL, key: str | None) -> dict[str, str]:
    headers = {"anthropic-version": "2023-06-01"} if spec.api == "anthropic" else {}
    if key is None:
        return headers
    usual = "api-key" if url.host.endswith((".azure.com", ".azure.us")) else "authorization"
    name = (spec.api_key_header or ("x-api-key" if spec.api == "anthropic" else usual)).lower()
    return headers | {name: f"Bearer {key}" if name == "authorization" else key}


def _tls(spec: ModelSpec, url: httpx.URL) -> ssl.SSLContext:
    # Loading the trusted roots takes longer than all the rest, and plain HTTP has no use for them.
    context = httpx.create_ssl_context() if url.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if spec.client_key_file and not spec.client_cert_file:
        raise _bad(spec, "client_cert_file", "is required with client_key_file", "Add it.")
    try:
        if spec.ca_file:
            context.load_verify_locations(Path(spec.ca_file).expanduser())
    except (OSError, ValueError) as error:
        raise _bad(spec, "ca_file", f"cannot load {spec.ca_file}: {error}", "Name a PEM file.") from None
    try:
        if spec.client_cert_file:
            key_file = spec.client_key_file and Path(spec.client_key_file).expanduser()
            # With no password given, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(Path(spec.client_cert_file).expanduser(), key_file or None, password="")
    except (OSError, ValueError) as error:
        remedy = "Name a PEM certificate, and its unencrypted key in the same file or in client_key_file."
        raise _bad(
            spec, "client_cert_file", f"cannot load {spec.client_cert_file}: {error}", remedy
        ) from None
    return context


def proxy_for(spec: ModelSpec, url: httpx.URL, environ: Mapping[str, str]) -> str | None:
    if spec.proxy:
        return str(_parse_url(spec, "proxy", spec.proxy))
    settings = {name.upper(): environ[name] for name in sorted(environ) if name.upper().endswith("_PROXY")}
    variable = next(
        (name for name in (f"{url.scheme.upper()}_PROXY", "ALL_PROXY") if settings.get(name)), None
    )
    if variable is None or _is_direct(url, settings.get("NO_PROXY", "")):
        return None
    address = settings[variable]
    return str(_parse_url(spec, variable, address if "://" in address else f"http://{address}"))


def _is_direct(url: httpx.URL, no_proxy: str) -> bool:
    entries = ["localhost", "127.0.0.0/8", "::1", *re.findall(r"[^,\s]+", no_proxy.lower())]
    for entry in entries:
        try:
            if ipaddress.ip_address(url.host) in ipaddress.ip_network(entry, strict=False):
                return True
        except ValueError:
            domain = entry.lstrip("*.").removesuffix(f":{url.port}")
            if entry == "*" or f".{url.host}".endswith(f".{domain}"):
                return True
    return False
