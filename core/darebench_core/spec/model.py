"""One entry under `models:`, `judge:` or `meta_judge:` in a campaign."""

import json
import re
from typing import Annotated, Literal, Self

from pydantic import PositiveInt, StringConstraints, field_validator, model_validator

from darebench_core.spec.agent import BUILT_IN_EXECUTORS, DEFAULT_EXECUTOR, AgentSpec, agent_presets
from darebench_core.spec.task import Tool
from darebench_core.spec.usage import Prices
from darebench_core.spec.workspace import File
from darebench_core.values import Frozen, JsonObject, Name, parse_json

Deployment = Literal["api", "local"]
_SCRIPTED = r"scripted:[a-z][a-z-]*"
Executor = str | AgentSpec

HeaderName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]

# How an endpoint is reached, as opposed to what it is asked. These are never hashed into a result's identity,
# and a service never takes them from a client, since they name its own files, variables and network.
ACCESS_FIELDS = frozenset(
    {
        "base_url",
        "api_key_env",
        "api_key_file",
        "api_key_header",
        "headers",
        "headers_env",
        "ca_file",
        "client_cert_file",
        "client_key_file",
        "proxy",
    }
)
# The ones that are paths, which start at the campaign file's folder.
FILE_FIELDS = ("api_key_file", "ca_file", "client_cert_file", "client_key_file")
# How a server is started. A service takes these from its operator alone.
SERVING_FIELDS = frozenset({"preset", "vllm"})

_SECRET_NAME = re.compile(r"auth|key$|token$|secret|password|cookie|^sig(nature)?$|^code$", re.IGNORECASE)


class VllmOptions(Frozen):
    """Changes to a preset."""

    gpus: PositiveInt | None = None
    dtype: Literal["float16", "bfloat16", "auto"] | None = None
    args: tuple[str, ...] = ()


class ModelSpec(Frozen):
    """It is stored with the campaign, so it says where each secret is and never holds one."""

    name: Name
    base_url: str | None = None
    endpoint: Name | None = None
    model: str | None = None
    api: Literal["chat", "responses", "anthropic"] = "chat"
    api_key_env: str | None = None
    api_key_file: str | None = None
    api_key_header: HeaderName | None = None
    headers: dict[HeaderName, str] = {}  # noqa: RUF012 (pydantic copies defaults)
    headers_env: dict[HeaderName, str] = {}  # noqa: RUF012 (header name to the variable that holds its value)
    ca_file: str | None = None
    client_cert_file: str | None = None
    client_key_file: str | None = None
    proxy: str | None = None
    providers: tuple[str, ...] = ()  # the only back ends that a router may use
    deployment: Deployment = "api"
    vision: bool = False
    context_window: PositiveInt | None = None
    max_output_tokens: PositiveInt | None = None
    reasoning: Literal["off", "minimal", "low", "medium", "high", "xhigh"] | None = None
    params: JsonObject = {}  # noqa: RUF012 (pydantic copies defaults)
    concurrency: PositiveInt | None = None
    executor: Executor = DEFAULT_EXECUTOR
    prices: Prices | None = None
    preset: Name | None = None  # how vLLM serves it; with no base_url, it is started on this machine
    vllm: VllmOptions | None = None

    # These let one model run as several named variants.
    tools: tuple[Tool, ...] | None = None
    skills: tuple[str, ...] = ()
    instructions: str | None = None

    @field_validator("executor", mode="before")
    @classmethod
    def _is_built_in_or_an_agent(cls, given: object) -> Executor:
        """A preset's name becomes its spec, so the evidence says what ran, whatever a later release ships."""
        if isinstance(given, dict | AgentSpec):
            return AgentSpec.model_validate(given)
        if isinstance(given, str) and (given in BUILT_IN_EXECUTORS or re.fullmatch(_SCRIPTED, given)):
            return given
        if isinstance(given, str) and given in agent_presets():
            return agent_presets()[given]
        names = ", ".join([*BUILT_IN_EXECUTORS, *sorted(agent_presets()), "scripted:NAME"])
        raise ValueError(f"{given!r:.80} is none of {names}, nor an agent with a name and a command")

    @field_validator("base_url", "proxy")
    @classmethod
    def _url_holds_no_secret(cls, url: str | None) -> str | None:
        if url and re.match(r"([^/]*//)?[^/?#]*@", url):
            raise ValueError("must not hold a user or password: use api_key_env, headers_env or HTTPS_PROXY")
        if url and any(map(_SECRET_NAME.search, re.findall(r"[?&]([^=&]+)=", url))):
            raise ValueError("must not hold a key in its query: use api_key_env and api_key_header")
        return url

    @field_validator("headers")
    @classmethod
    def _headers_hold_no_secret(cls, headers: dict[str, str]) -> dict[str, str]:
        if name := next(filter(_SECRET_NAME.search, headers), None):
            raise ValueError(f"{name} looks like a secret, and would be stored: put it under headers_env")
        return headers

    @field_validator("params")
    @classmethod
    def _as_they_are_sent(cls, params: JsonObject) -> JsonObject:
        """YAML allows a number as a key, as in logit_bias, and the store could not read that back."""
        try:
            return dict(parse_json(json.dumps(params, allow_nan=False)))
        except (TypeError, ValueError):
            raise ValueError("holds a value that JSON cannot carry") from None

    @field_validator("api_key_env", "headers_env")
    @classmethod
    def _names_a_variable(cls, value: str | dict[str, str] | None) -> str | dict[str, str] | None:
        for name in value.values() if isinstance(value, dict) else [value]:
            if name is not None and not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
                raise ValueError("must be the name of an environment variable, such as MY_KEY, not its value")
        return value

    @model_validator(mode="after")
    def _its_agent_can_take_it(self) -> Self:
        """Or two variants of a model would differ in nothing but their names."""
        supports = self.agent.supports if self.agent else ("skills", "tool_list")
        if self.skills and "skills" not in supports:
            raise ValueError(f"has skills, and {self.executor_name} does not list skills under `supports`")
        if self.tools is not None and "exec" not in self.tools and "tool_list" not in supports:
            raise ValueError(
                f"withholds exec, and {self.executor_name} does not list tool_list under `supports`"
            )
        return self

    @property
    def model_id(self) -> str:
        return self.model or self.name

    @property
    def agent(self) -> AgentSpec | None:
        """None where the executor is built in."""
        return self.executor if isinstance(self.executor, AgentSpec) else None

    def with_agent_files(self, contents: tuple[File, ...]) -> "ModelSpec":
        assert self.agent is not None
        return self.model_copy(update={"executor": self.agent.model_copy(update={"contents": contents})})

    @property
    def executor_name(self) -> str:
        return self.executor if isinstance(self.executor, str) else self.executor.name

    @property
    def script(self) -> str | None:
        """The name of the script that stands in for a model, if there is no model."""
        kind, _, script = self.executor_name.partition(":")
        return script if kind == "scripted" else None


def same_model(first: ModelSpec, second: ModelSpec) -> bool:
    """A router puts the maker's name before an id, and the maker's own API does not."""
    ids = {spec.model_id.rpartition("/")[2].casefold() for spec in (first, second)}
    return first.script is None and second.script is None and len(ids) == 1
