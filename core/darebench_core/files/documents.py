"""From YAML that a person wrote to a validated value, or to an error that names field and remedy."""

import difflib
import re
from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from darebench_core.errors import BadInput
from darebench_core.files.text import MAX_TEXT_BYTES

M = TypeVar("M", bound=BaseModel)

MAX_DEPTH = 50
MAX_NODES = 200_000  # counted with aliases expanded, which is what stops a YAML bomb

_TAG = "tag:yaml.org,2002:"
_HALF = re.compile(r"\\u[dD]")
_ODD_SPACE = re.compile(r"^[ -]*(?:\w+:)?[\xa0\u2007\u202f\u3000]", re.MULTILINE)


class _Loader(yaml.SafeLoader):
    """Refuses duplicate keys, and reads scalars much as YAML 1.2 does: `off`, `010` and dates stay text."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen: set[str] = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.tag != f"{_TAG}merge":
                if key.value in seen:
                    problem = f"the key {key.value!r} appears twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_scalar(self, node: yaml.ScalarNode | yaml.MappingNode) -> str:
        """JSON is YAML too, and it escapes an emoji as two halves, which PyYAML leaves apart."""
        text = str(super().construct_scalar(node))
        try:
            return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le")
        except UnicodeDecodeError:
            problem = "a \\u escape is half of a character"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark) from None


class _TextLoader(_Loader):
    """Leaves numbers and booleans as they were typed."""


_Loader.yaml_implicit_resolvers = {}
_TextLoader.yaml_implicit_resolvers = {}
for _kind, _pattern in {
    "null": r"~|null|Null|NULL|",
    "merge": r"<<",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9_]*)",
    "float": r"[-+]?((\.[0-9]+|[0-9]+\.[0-9]*)([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)",
}.items():
    for _loader in (_Loader, _TextLoader) if _kind in ("null", "merge") else (_Loader,):
        _loader.add_implicit_resolver(_TAG + _kind, re.compile(rf"(?:{_pattern})\Z"), None)


def parse_yaml(text: str, file: Path | str, *, as_text: bool = False) -> Any:
    try:
        _refuse_excess(text, file)
        value = yaml.load(text, _TextLoader if as_text else _Loader)
    except yaml.MarkedYAMLError as error:
        _refuse_odd_spaces(text, file)
        where = None if error.problem_mark is None else f"line {error.problem_mark.line + 1}"
        remedy = "Indent with spaces, give each key once, and quote values that hold ': ' or '#'."
        raise BadInput(f"is not valid YAML: {error.problem}", file=file, field=where, remedy=remedy) from None
    except (yaml.YAMLError, ValueError) as error:
        raise BadInput(f"is not valid YAML: {str(error).splitlines()[0]}", file=file) from None
    except (LookupError, AttributeError, TypeError):  # what PyYAML raises for the likes of `!!bool maybe`
        raise BadInput("is not valid YAML: a value does not fit its !!tag", file=file) from None
    if _is_too_deep(value):  # an alias can add levels that the text does not show
        raise BadInput(f"is nested over {MAX_DEPTH} deep", file=file)
    return value


def _refuse_excess(text: str, file: Path | str) -> None:
    """Measure the document with its aliases expanded, before any of it is built.

    libyaml does the counting, as it is fifty times faster than the loader. It cannot do the loading, because
    it refuses the escaped halves of an emoji. They are hidden from it here.
    """
    nodes = characters = 0
    open_nodes: list[tuple[str | None, int, int]] = []
    sizes: dict[str | None, tuple[int, int]] = {}
    for event in yaml.parse(_HALF.sub(r"\\u0", text), yaml.CSafeLoader):
        if isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _, _ in open_nodes):
                raise BadInput(f"the alias *{event.anchor} is nested in its own value", file=file)
            more_nodes, more_characters = sizes.get(event.anchor, (1, 0))
            nodes, characters = nodes + more_nodes, characters + more_characters
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = (1, len(event.value))
            nodes, characters = nodes + 1, characters + len(event.value)
        elif isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, nodes, characters))
            nodes += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, nodes_before, characters_before = open_nodes.pop()
            sizes[anchor] = (nodes - nodes_before, characters - characters_before)
        if len(open_nodes) > MAX_DEPTH or nodes > MAX_NODES:
            raise BadInput(f"is nested over {MAX_DEPTH} deep, or holds over {MAX_NODES:,} values", file=file)
        if characters > MAX_TEXT_BYTES:
            cause = f"is larger than the limit of {MAX_TEXT_BYTES >> 20} MiB once its aliases are expanded"
            raise BadInput(cause, file=file)


def _refuse_odd_spaces(text: str, file: Path | str) -> None:
    """Text from a web page has them. They cannot be seen, and YAML stumbles only on a later line."""
    if found := _ODD_SPACE.search(text):
        line = text.count("\n", 0, found.start()) + 1
        cause = "is not valid YAML: a no-break or wide space stands where a plain one belongs"
        raise BadInput(cause, file=file, field=f"line {line}", remedy="Type that line's spaces again.")


def _is_too_deep(value: Any, depth: int = 0) -> bool:
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return depth > MAX_DEPTH or any(_is_too_deep(child, depth + 1) for child in children)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    choices = sorted(known)
    close = difflib.get_close_matches(word.strip().lower().replace("-", "_"), choices, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Use one of: {', '.join(choices)}."


def validate(model: type[M], data: Any, file: Path | str | None) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        # A misspelt key also shows up as a missing one, and the misspelling is the better message.
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        cause, remedy = _explain(model, first)
        field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"])
        raise BadInput(cause, file=file, field=field.removeprefix("."), remedy=remedy) from None


def _explain(model: type[BaseModel], problem: ErrorDetails) -> tuple[str, str]:
    given = repr(problem["input"])[:80]
    match problem["type"]:
        case "extra_forbidden":
            return "is not a known key", did_you_mean(str(problem["loc"][-1]), _keys(model, problem["loc"]))
        case "missing":
            return "is required", "Add it."
        case "model_type" | "dict_type":
            return f"must be a mapping of keys to values, not {given}", "Write it as `key: value` lines."
        case "tuple_type" | "list_type":
            return f"must be a list, not {given}", "Write it in brackets, as in [a, b]."
        case "string_type":
            return f"must be text, not {given}", "Put it in quotes."
        case "string_pattern_mismatch":
            return f"{given} is not allowed", f"It must match {problem.get('ctx', {}).get('pattern')}"
        case "value_error":
            return problem["msg"].removeprefix("Value error, "), "Correct it and run again."
    return f"{given} is not valid", f"{problem['msg']}."


def _keys(model: type[BaseModel], location: tuple[int | str, ...]) -> Iterable[str]:
    for part in location[:-1]:
        if isinstance(part, str) and part in model.model_fields:
            model = next(_models_in(model.model_fields[part].annotation), model)
    return model.model_fields


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
