"""URLs, keys, certificates and proxies."""

import ipaddress
import ssl
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from darebench_core.chat.client import connect
from darebench_core.chat.route import route_to
from darebench_core.errors import BadInput
from darebench_core.files.documents import validate
from darebench_core.spec.model import ACCESS_FIELDS, FILE_FIELDS, ModelSpec
from tests.support.endpoint import Raw, Status, StreamError
from tests.support.endpoint_strict import StrictAnthropic
from tests.support.endpoint_talk import ask, fault_from

KEY = "sk-test/0123456789"


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("TEST_KEY", KEY)


@pytest.mark.parametrize("tail", ["", "/", "/v1", "/v1/", "/v1/chat/completions"])
async def test_a_base_url_works_however_it_ends(make_endpoint, tail):
    endpoint = make_endpoint()
    await ask(endpoint.spec(base_url=endpoint.origin + tail))
    assert endpoint.requests[0].path == "/v1/chat/completions"


@pytest.mark.parametrize(("given", "served"), [("", ""), ("/llm", "/llm/v1"), ("/llm", "/llm")])
async def test_v1_is_added_or_left_out_as_the_server_needs(make_endpoint, given, served):
    others = {f"{base}/chat/completions": Status(404) for base in {"", "/v1", "/llm", "/llm/v1"} - {served}}
    endpoint = make_endpoint(pages=others)
    assert (await ask(endpoint.spec(base_url=endpoint.origin + given))).text == "Done."


async def test_an_azure_url_keeps_its_path_and_query_and_the_key_has_its_own_header(make_endpoint):
    endpoint = make_endpoint()
    url = f"{endpoint.origin}/openai/deployments/my%20gpt?api-version=2025-04-01-preview"
    await ask(endpoint.spec(base_url=url, api_key_env="TEST_KEY", api_key_header="api-key"))
    request = endpoint.requests[0]
    assert request.path == "/openai/deployments/my%20gpt/chat/completions?api-version=2025-04-01-preview"
    assert (request.headers["api-key"], "authorization" in request.headers) == (KEY, False)


def test_azures_header_is_chosen_by_its_host():
    spec = ModelSpec(name="m", base_url="https://example.openai.azure.com/openai/v1", api_key_env="K")
    assert route_to(spec, {"K": KEY}).headers["api-key"] == KEY


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_key_file_is_read_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "key").write_text(f"{KEY}\r\n", encoding)
    spec = ModelSpec(name="m", base_url="http://host/v1", api_key_file=str(tmp_path / "key"))
    assert route_to(spec, {}).headers["authorization"] == f"Bearer {KEY}"


async def test_anthropic_gets_its_own_header_and_a_key_can_come_from_a_file(make_endpoint, tmp_path):
    (tmp_path / "key").write_text(f"{KEY}\n")
    endpoint = make_endpoint(kind=StrictAnthropic, key=KEY)
    assert (await ask(endpoint.spec(base_url=endpoint.origin, api_key_file=str(tmp_path / "key")))).text


async def test_extra_headers_are_sent(make_endpoint):
    endpoint = make_endpoint()
    await ask(endpoint.spec(headers={"X-Team": "evals"}, headers_env={"X-Gateway-Token": "TEST_KEY"}))
    assert endpoint.requests[0].headers.items() >= {("x-team", "evals"), ("x-gateway-token", KEY)}


@pytest.mark.parametrize(
    "echo",
    [
        Status(401, f"Incorrect API key: {KEY}"),
        Status(500, "x" * 980 + KEY),
        Raw(f"<p>?key={KEY.replace('/', '%2F')}</p>".encode()),
        Raw(b'{"broken": "sk-test\\/0123456789"'),
        StreamError({"message": KEY}),
    ],
)
@pytest.mark.parametrize("where", [{"api_key_env": "TEST_KEY"}, {"headers_env": {"X-Key": "TEST_KEY"}}])
async def test_a_key_that_the_endpoint_echoes_is_scrubbed(make_endpoint, echo, where):
    """Elsewhere, keys reached result logs inside error bodies."""
    retries = []
    fault = await fault_from(make_endpoint([echo]).spec(**where), retries.append)
    assert "[secret]" in fault.message
    assert "sk-test" not in repr([fault, retries])


async def test_a_redirect_is_not_followed(make_endpoint):
    elsewhere = make_endpoint()
    moved = Status(307, headers={"Location": f"{elsewhere.url}/chat/completions"})
    fault = await fault_from(make_endpoint([moved]).spec(api_key_env="TEST_KEY"))
    assert elsewhere.url in fault.message
    assert elsewhere.requests == []


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"base_url": None}, "base_url"),
        ({"base_url": "localhost:8000"}, "base_url"),
        ({"base_url": "http://"}, "base_url"),
        ({"base_url": "http://host:99999"}, "base_url"),
        ({"base_url": "http://host:0"}, "base_url"),
        ({"base_url": "http://[oops/v1"}, "base_url"),
        ({"api_key_env": "UNSET"}, "api_key_env"),
        ({"api_key_env": "TWO_LINES"}, "api_key_env"),
        ({"api_key_file": "/no/such/file"}, "api_key_file"),
        ({"headers_env": {"X-A": "UNSET"}}, "headers_env"),
        ({"headers": {"X-A": "a\r\nX-B: b"}}, "headers"),
        ({"ca_file": __file__}, "ca_file"),
        ({"client_cert_file": __file__}, "client_cert_file"),
        ({"client_key_file": __file__}, "client_cert_file"),
        ({"proxy": "socks5://host"}, "proxy"),
    ],
)
def test_a_bad_way_to_an_endpoint_names_its_field_and_remedy(fields, named):
    with pytest.raises(BadInput) as raised:
        connect(ModelSpec(**{"name": "m", "base_url": "http://host/v1"} | fields), {"TWO_LINES": f"{KEY}\nx"})
    assert raised.value.field == named
    assert raised.value.remedy
    assert KEY not in str(raised.value)


@pytest.mark.parametrize(
    "fields",
    [
        {"base_url": "https://me:sk-hidden@host/v1"},
        {"base_url": "https://host/v1?api-version=1&key=sk-hidden"},
        {"proxy": "http://me:sk-hidden@proxy:3128"},
        {"headers": {"Authorization": "Bearer sk-hidden"}},
        {"api_key_env": "sk-hidden"},
        {"headers_env": {"X-Key": "sk-hidden"}},
    ],
)
def test_an_entry_that_would_store_a_secret_is_refused_without_showing_it(fields):
    with pytest.raises(BadInput) as raised:
        validate(ModelSpec, {"name": "m"} | fields, "campaign.yaml")
    assert raised.value.field in fields
    assert "sk-hidden" not in str(raised.value)


def test_every_field_that_names_a_file_or_variable_is_an_access_field():
    naming = {name for name in ModelSpec.model_fields if name.endswith(("_file", "_env"))}
    assert set(FILE_FIELDS) == {name for name in naming if name.endswith("_file")}
    assert naming <= ACCESS_FIELDS <= set(ModelSpec.model_fields)


async def test_a_proxy_carries_the_request(make_endpoint, dead_base_url):
    proxy = make_endpoint()
    await ask(proxy.spec(base_url=dead_base_url, proxy=proxy.origin))
    assert proxy.requests[0].path == f"{dead_base_url}/chat/completions"


@pytest.mark.parametrize(
    ("url", "proxied"),
    [
        ("http://models.example/v1", True),
        ("http://notcorp.example/v1", True),
        ("http://a.corp.example/v1", False),
        ("http://10.1.2.3/v1", False),
        ("http://localhost:8000", False),
        ("http://127.0.0.1:8000", False),
    ],
)
def test_the_environments_proxy_is_used_except_for_loopback_and_no_proxy(url, proxied):
    environ = {"http_proxy": "me:p%40ss@proxy.example:3128", "NO_PROXY": ".corp.example, 10.0.0.0/8"}
    route = route_to(ModelSpec(name="m", base_url=url), environ)
    assert bool(route.proxy) == proxied
    assert route.scrub("p@ss") == ("[secret]" if proxied else "p@ss")


def certificate(file):
    """Self-signed, so that it is its own authority. The key goes in the same file."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, file.stem)])
    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    host = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    pem = serialization.Encoding.PEM
    public = builder.add_extension(host, critical=False).sign(key, hashes.SHA256()).public_bytes(pem)
    file.write_bytes(
        public + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return str(file)


async def test_a_private_authority_and_a_client_certificate_are_both_needed_and_enough(
    make_endpoint, tmp_path
):
    server, client = certificate(tmp_path / "server.pem"), certificate(tmp_path / "client.pem")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=client)
    tls.load_cert_chain(server)
    tls.verify_mode = ssl.CERT_REQUIRED
    endpoint = make_endpoint(tls=tls)
    assert "CERTIFICATE_VERIFY_FAILED" in (await fault_from(endpoint.spec())).message
    assert (await fault_from(endpoint.spec(ca_file=server))).kind == "unreachable"
    assert (await ask(endpoint.spec(ca_file=server, client_cert_file=client))).text == "Done."
