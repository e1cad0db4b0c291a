"""The one place that knows the `kubernetes` client. Objects are plain JSON on both sides of it.

The client's generated models are left out: they refuse objects that a newer or an older server sends.
"""

import asyncio
import json
import os
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import aiohttp
from kubernetes.aio import client, config

from darebench_core.errors import DareError

Object = dict[str, Any]
_Body = Object | list[Object] | None

_CALL_SECONDS = 30
_WATCH_SECONDS = 120  # also how long a connection that died in silence goes unnoticed
_TRIES = 6
_SHOWN = 1000


class ApiError(DareError):
    """`status` is 0 if the API server could not be reached."""

    def __init__(self, status: int, cause: str) -> None:
        super().__init__(cause)
        self.status = status

    @property
    def is_passing(self) -> bool:
        return self.status in (0, 429) or self.status >= 500


class Api:
    def __init__(self, api_client: client.ApiClient) -> None:
        self._client = api_client

    async def get(self, path: str, query: Mapping[str, str] | None = None) -> Object:
        return await self._call("GET", path, query or {})

    async def create(self, path: str, body: Object) -> Object:
        """A retry after a lost reply gives 409, so give the object a name of your own."""
        return await self._call("POST", path, {}, body)

    async def patch(self, path: str, changes: Object | list[Object]) -> Object:
        """An object is merged into what is there, and a list is a JSON Patch."""
        return await self._call("PATCH", path, {}, changes)

    async def delete(self, path: str) -> None:
        """What it owns goes too. That it is already gone is no error."""
        try:
            await self._call("DELETE", path, {"propagationPolicy": "Background"})
        except ApiError as error:
            if error.status != 404:
                raise

    async def watch(self, path: str, query: Mapping[str, str], version: str) -> AsyncGenerator[Object]:
        """The changes since `version`, until the server ends the stream."""
        watching = {"watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": str(_WATCH_SECONDS)}
        query = {**query, **watching, "resourceVersion": version}
        with _reachable():
            async with await self._send("GET", path, query, None, _WATCH_SECONDS + _CALL_SECONDS) as response:
                async for line in response.content:
                    change = json.loads(line)
                    if change["type"] == "ERROR":
                        raise ApiError(change["object"].get("code", 500), change["object"].get("message", ""))
                    yield change

    async def _call(self, method: str, path: str, query: Mapping[str, str], body: _Body = None) -> Object:
        tries = 0
        while True:
            try:
                with _reachable():
                    async with await self._send(method, path, query, body, _CALL_SECONDS) as response:
                        found: Object = json.loads(await response.read())
                        return found
            except ApiError as error:
                tries += 1
                if not error.is_passing or tries == _TRIES:
                    raise
            await asyncio.sleep(2**tries / 4)

    async def _send(
        self, method: str, path: str, query: Mapping[str, str], body: _Body, seconds: float
    ) -> aiohttp.ClientResponse:
        kind = "application/json"
        if method == "PATCH":
            kind = "application/json-patch+json" if isinstance(body, list) else "application/merge-patch+json"
        request = await self._client.param_serialize(
            method,
            path,
            query_params=list(query.items()),
            header_params={"Accept": "application/json", "Content-Type": kind},
            body=body,
            auth_settings=["BearerToken"],
        )
        timeout = aiohttp.ClientTimeout(total=seconds)
        response: aiohttp.ClientResponse = (
            await self._client.call_api(*request, _request_timeout=timeout)
        ).response
        if not response.ok:
            async with response:
                raise ApiError(response.status, _message(await response.read()))
        return response


@asynccontextmanager
async def open_api() -> AsyncIterator[Api]:
    """The cluster of KUBECONFIG if that is set, and otherwise the one that this pod is in."""
    configuration = client.Configuration()
    # Python 3.13 demands extensions that the authorities of MicroK8s and older EKS clusters lack, and that
    # kubectl does without. The chain and the host's name are still checked.
    configuration.disable_strict_ssl_verification = True
    try:
        if file := os.environ.get("KUBECONFIG"):
            await config.load_kube_config(file, client_configuration=configuration, persist_config=False)
        else:
            config.load_incluster_config(configuration)
            # An operator's proxy is for model endpoints, and seldom lists the API server in NO_PROXY.
            configuration.client_session_kwargs = {"trust_env": False}
        api_client = client.ApiClient(configuration)
    except (config.ConfigException, OSError) as error:
        remedy = "Give the pod its service account's token, or set KUBECONFIG."
        raise DareError(f"No Kubernetes cluster is configured: {error}", remedy=remedy) from None
    finally:
        # The loader copies private keys into temporary files, and removes them only at an orderly exit.
        config.kube_config._cleanup_temp_files()
    try:
        yield Api(api_client)
    finally:
        await api_client.close()


@contextmanager
def _reachable() -> Iterator[None]:
    try:
        yield
    except (aiohttp.ClientError, OSError, ValueError) as error:
        said = str(error) or type(error).__name__
        raise ApiError(0, f"the Kubernetes API did not answer: {said}") from None


def _message(body: bytes) -> str:
    try:
        return str(json.loads(body)["message"])[:_SHOWN]
    except (ValueError, LookupError, TypeError):
        return body.decode(errors="replace").strip()[:_SHOWN]
