"""From a JSON Schema, or from a JSON value, to lines of the surface."""

import json
from dataclasses import dataclass, field

from darebench_reports.task_means import GROUPS

BOUNDS = {
    "minimum": "value >=",
    "exclusiveMinimum": "value >",
    "maximum": "value <=",
    "exclusiveMaximum": "value <",
    "minLength": "length >=",
    "maxLength": "length <=",
    "minItems": "items >=",
    "maxItems": "items <=",
}

_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", list: "array", dict: "object"}


@dataclass(frozen=True)
class Schemas:
    """`verb` is takes or gives. A definition in `named` has lines of its own elsewhere, under that name."""

    definitions: dict
    verb: str = "takes"
    named: dict = field(default_factory=dict)

    def lines(self, subject, schema):
        if "$ref" in schema:
            title = schema["$ref"].rpartition("/")[2]
            if name := self.named.get(title.partition("-")[0]):
                yield f"{subject}: {self.verb} a {name}"
                return
            schema = self.definitions[title] | {key: value for key, value in schema.items() if key != "$ref"}
        yield from (f"{subject}: {fact}" for fact in self._facts(schema))
        for part in (*schema.get("anyOf", ()), *schema.get("oneOf", ())):
            yield from self.lines(subject, part)
        for branch, word in (("then", "with"), ("else", "without")) if "if" in schema else ():
            yield from self.lines(f"{subject}({word} {' '.join(schema['if']['required'])})", schema[branch])
        for name, inner in schema.get("properties", {}).items():
            yield from list(self.lines(f"{subject}.{name}", inner)) or [f"{subject}.{name}"]
        for inner in (schema.get("additionalProperties"), *schema.get("patternProperties", {}).values()):
            if isinstance(inner, dict):
                yield from self.lines(f"{subject}.*", inner)
        yield from self.lines(f"{subject}[]", schema["items"]) if "items" in schema else ()

    def _facts(self, schema):
        values = [schema["const"]] if "const" in schema else schema.get("enum")
        kinds = schema.get("type", [])
        for kind in map(json.dumps, values) if values else [kinds] if isinstance(kinds, str) else kinds:
            yield "may be null" if (self.verb, kind) == ("gives", "null") else f"{self.verb} {kind}"
        if self.verb == "takes":
            yield from (f"requires {name}" for name in schema.get("required", ()))
            yield from bounds(schema)
            if "pattern" in schema:
                yield f"requires the pattern {schema['pattern']}"
            if isinstance(schema.get("default"), str | int | float):
                yield f"defaults to {json.dumps(schema['default'])}"


def bounds(schema):
    return (
        f"requires {words} {schema[key]:.10g}" for key, words in BOUNDS.items() if schema.get(key) is not None
    )


def model_lines(subject, model, verb="takes", named=None):
    schema = model.model_json_schema(mode="validation" if verb == "takes" else "serialization")
    return Schemas(schema.get("$defs", {}), verb, named or {}).lines(subject, schema)


def shape(value, open_fields=(), path=""):
    """Each field's path, with its type unless it is null. Workloads and their totals are written GROUP."""
    found = {(path, _TYPES.get(type(value)))}
    if isinstance(value, list):
        return found.union(*(shape(item, open_fields, f"{path}[]") for item in value))
    if not isinstance(value, dict):
        return found
    if path.rpartition(".")[2] in open_fields:
        return found
    by_group = value.keys() <= set(GROUPS)
    inner = ((f"{path}.{'GROUP' if by_group else name}", item) for name, item in value.items())
    return found.union(*(shape(item, open_fields, place) for place, item in inner))


def has_all_of(found, other):
    """A null or an empty list says nothing about what it could hold, so it is taken to agree."""
    paths = {path for path, _ in found}
    null = paths - {path for path, kind in found if kind}
    empty = {f"{path}[]" for path, kind in found if kind == "array"} - paths
    unknown = tuple(f"{path}{end}" for path in null | empty for end in ".[")
    return all(
        f"{path}.".startswith(unknown) or (kind is None and path in paths) for path, kind in other - found
    )


def shape_lines(subject, found):
    typed = {path for path, kind in found if kind}
    for path, kind in found:
        place = f"{subject} {path}".strip()
        if kind or path not in typed:
            yield f"{place}: gives {kind}" if kind else place
