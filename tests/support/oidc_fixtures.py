"""A real OpenID provider, npm's oidc-provider. It is installed on first use, for the toolchain's Node."""

import asyncio
import json
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest

SOURCE = Path(__file__).with_name("oidc_provider")
CLIENT, SECRET = "darebench", "the-secret-of-the-tests"
ACCOUNTS = {
    "ada": {"email": "ada@example.com", "name": "Ada <Å>", "groups": ["darebench-viewer", "darebench-admin"]},
    "otto": {"email": "otto@example.com", "groups": ["darebench-operator"]},
    "vera": {"email": "vera@example.com", "groups": ["Model Risk", "darebench-viewer"]},
    "guest": {"email": "guest@example.com", "groups": ["sales"]},
    "loner": {"email": "loner@example.com"},
    "unverified": {"email": "ada@example.com", "email_verified": False, "groups": ["darebench-admin"]},
}


async def _installed():
    from darebench_controller.sandbox.cache.toolchain import ensure_installed, exclusively
    from darebench_core.files.homes import cache_home
    from darebench_core.values import sha256

    toolchain = await ensure_installed("sandbox", print)
    digest = sha256(b"".join(file.read_bytes() for file in sorted(SOURCE.iterdir())))
    node, folder = toolchain / "bin/node", cache_home() / "toolchains" / f"oidc-provider-{digest[:16]}"
    async with exclusively(folder, lambda: None):
        if not (folder / ".complete").exists():
            shutil.copytree(SOURCE, folder, dirs_exist_ok=True)
            npm = toolchain / "lib/node_modules/npm/bin/npm-cli.js"
            flags = ("--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier")
            subprocess.run([node, npm, "ci", *flags], cwd=folder, check=True)
            (folder / ".complete").touch()
    return node, folder / "server.mjs"


@dataclass
class Provider:
    issuer: str
    key: object  # with which it signs

    def authorise(self, browser, address, account):
        """Fills in the provider's forms as that user. Returns where it then sends the browser."""
        while address.startswith(f"{self.issuer}/"):
            reply = browser.get(address)
            if prompt := re.search(r'name="prompt" value="(\w+)"', reply.text):
                reply = browser.post(address, data={"prompt": prompt[1], "login": account, "password": "any"})
            assert reply.is_redirect, reply.text
            address = str(reply.url.join(reply.headers["location"]))
        return address


@pytest.fixture(scope="session")
def provider():
    from joserfc.jwk import RSAKey

    with ThreadPoolExecutor() as pool:  # the caller may have an event loop running
        command = pool.submit(asyncio.run, _installed()).result()
    key = RSAKey.generate_key(2048, {"kid": "first"})
    # A native client may be sent back to any port of loopback.
    client = {"application_type": "native", "redirect_uris": ["http://127.0.0.1/pages/sign-on-callback"]}
    clients = [
        client | {"client_id": CLIENT, "client_secret": SECRET},
        client | {"client_id": "public", "token_endpoint_auth_method": "none"},
    ]
    settings = json.dumps({"clients": clients, "accounts": ACCOUNTS, "key": key.as_dict(private=True)})
    with subprocess.Popen([*command, settings], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield Provider(next(line for line in server.stdout if line.startswith("http")).strip(), key)
        finally:
            server.kill()
