"""What the operator of an installation has set up: endpoints, tools and images. Campaigns only name them."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import field_validator, model_validator

from darebench_core.errors import BadInput
from darebench_core.files.documents import did_you_mean, parse_yaml, validate
from darebench_core.files.text import read_text
from darebench_core.spec.environment import Environment, Privilege
from darebench_core.spec.model import ACCESS_FIELDS, FILE_FIELDS, ModelSpec
from darebench_core.spec.task import Task
from darebench_core.values import Frozen, Name


class _Server(Frozen):
    api_key_env: str | None = None

    @field_validator("url", check_fields=False)
    @classmethod
    def _is_plain_http(cls, url: str | None) -> str | None:
        parts = urlsplit(url or "")
        if url is not None and (
            parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc
        ):
            raise ValueError("must be an http or https URL with no user name or password")
        return url

    def key(self, environ: Mapping[str, str]) -> str | None:
        return environ.get(self.api_key_env, "").strip() or None if self.api_key_env else None


class LiveWebSettings(_Server):
    """Giving these is what turns the live web on."""

    search: Literal["searxng", "brave"]
    url: str | None = None  # SearXNG's address; Brave's own is the default for Brave

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.search == "searxng" and self.url is None:
            raise ValueError("SearXNG needs a url")
        if self.search == "brave" and self.api_key_env is None:
            raise ValueError("Brave needs an api_key_env")
        return self


class HttpMcpServer(_Server):
    name: Name
    url: str
    api_key_header: str | None = None  # without it, the key is sent as a bearer token


class OperatorTools(Frozen):
    web: LiveWebSettings | None = None
    mcp_servers: tuple[HttpMcpServer, ...] = ()

    def mcp_server(self, name: str) -> HttpMcpServer | None:
        return next((server for server in self.mcp_servers if server.name == name), None)

    def check(self, task: Task, live_web: bool, environ: Mapping[str, str]) -> None:
        """Raise BadInput, before anything runs, if the task could not get what it needs."""
        for field, server in self._needed(task, live_web):
            if server is None:
                raise BadInput(
                    f"task {task.id} needs this, and the operator has not set it up",
                    field=field,
                    remedy="Add it to the operator's file, as docs/reference/tools.md shows.",
                )
            key = server.key(environ)
            if server.api_key_env and not (key and key.isascii() and key.isprintable()):
                raise BadInput(
                    f"the variable {server.api_key_env} is not set to a key",
                    field=f"{field}.api_key_env",
                    remedy=f"Run: export {server.api_key_env}=...",
                )

    def _needed(self, task: Task, live_web: bool) -> Iterator[tuple[str, _Server | None]]:
        if live_web and not task.corpus:
            yield "web", self.web
        for server in task.mcp_servers:
            if not server.command:
                yield f"mcp_servers.{server.name}", self.mcp_server(server.name)


class Endpoint(ModelSpec):
    """How it is reached is fixed here. Its other fields are defaults, which a campaign may change."""

    inside: bool = False  # data sent here stays on the premises
    image: str | None = None  # what serves it, where that is a vendor's own image


class Site(OperatorTools):
    endpoints: tuple[Endpoint, ...] = ()
    inside: tuple[str, ...] = ()  # further hosts that are on the premises
    images: tuple[str, ...] = ()  # the sandbox images that a service lets a campaign or a task name
    # What a task's image may ask for. Left out, it is nothing on a service and everything elsewhere.
    allow: tuple[Privilege, ...] | None = None

    def admit(self, environment: Environment, *, on_service: bool) -> None:
        if environment.base:
            raise BadInput("is not a key of an environment", field="base", remedy="Use `image`.")
        if on_service and environment.image and environment.image not in self.images:
            remedy = f"The operator has listed: {', '.join(self.images) or 'none'}."
            raise BadInput("is not one of this service's images", field="image", remedy=remedy)
        if self.allow is None and not on_service:
            return
        if refused := [asked for asked in environment.privileges if asked not in (self.allow or ())]:
            remedy = f"The operator can add `allow: [{', '.join(refused)}]` to the site file."
            raise BadInput(f"asks for what is not allowed here: {', '.join(refused)}", remedy=remedy)

    def endpoint(self, name: str) -> Endpoint:
        for endpoint in self.endpoints:
            if endpoint.name == name:
                return endpoint
        names = [endpoint.name for endpoint in self.endpoints]
        remedy = did_you_mean(name, names) if names else "List it in the file that DAREBENCH_SITE names."
        raise BadInput(f"no endpoint is named {name!r}", field="endpoint", remedy=remedy)

    def resolve(self, spec: ModelSpec) -> ModelSpec:
        """The entry with its endpoint filled in. Doing it again later takes the endpoint's current access."""
        if spec.endpoint is None:
            return spec
        endpoint = self.endpoint(spec.endpoint)
        defaults = {name: getattr(endpoint, name) for name in ModelSpec.model_fields}
        own = {name: getattr(spec, name) for name in spec.model_fields_set - ACCESS_FIELDS}
        resolved, agent = ModelSpec(**defaults | own), f".{spec.executor_name}"
        if resolved.model is None and "executor" in own and spec.name.endswith(agent):
            # A list of agents made this name, and the endpoint knows the model by the one that was written.
            return resolved.model_copy(update={"model": spec.name.removesuffix(agent)})
        return resolved


def load_site(file: Path | None = None) -> Site:
    """From `file` or DAREBENCH_SITE. With neither, nothing is set up."""
    if file is None:
        if not os.environ.get("DAREBENCH_SITE"):
            return Site()
        file = Path(os.environ["DAREBENCH_SITE"])
    site = validate(Site, parse_yaml(read_text(file), file) or {}, file)
    endpoints = tuple(with_paths_from(file.parent, endpoint) for endpoint in site.endpoints)
    return site.model_copy(update={"endpoints": endpoints})


def with_paths_from(folder: Path, spec: ModelSpec) -> ModelSpec:
    paths = {name: getattr(spec, name) for name in FILE_FIELDS}
    found = {name: str(folder.absolute() / os.path.expanduser(path)) for name, path in paths.items() if path}  # noqa: PTH111
    return spec.model_copy(update=found)
