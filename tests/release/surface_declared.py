"""The parts of the surface that the code declares: signatures, commands, files' keys, names and variables."""

import inspect
import json
import re
from enum import Enum
from typing import get_args, get_type_hints

import yaml

import darebench
from darebench_auditor import scripted as meta_judges
from darebench_auditor.triggers import RULES
from darebench_controller.executors import scripted as baselines
from darebench_controller.scoring import judges
from darebench_controller.vllm.presets import table as preset_table
from darebench_core.campaign import Campaign
from darebench_core.evidence.problems import ProblemKind
from darebench_core.model_spec import ModelSpec
from darebench_core.site import Site
from darebench_core.task_file.front_matter import DESCRIPTIVE_KEYS, FrontMatter
from darebench_core.task_file.markdown import TITLES
from darebench_reports import prices
from darebench_reports.ownership import Hardware
from darebench_reports.task_means import GROUPS
from darebench_tasks.importers import table
from darebench_tasks.lint.findings import Code
from darebench_tasks.sources import SUITES
from tests.release.installation import program
from tests.release.surface_shapes import Schemas, bounds, model_lines
from tests.support.manual import PAGES, ROOT

CHART = ROOT / "helm/darebench"

_NUMBERS = {int: "integer", float: "number"}
_SOURCE = ("app", "auditor", "controller", "core", "reports", "sandbox-images", "tasks")


def python_lines():
    for name in darebench.__all__:
        offered = getattr(darebench, name)
        yield from callable_lines(f"darebench.{name}", offered)
        for base in getattr(offered, "__mro__", ())[1:-1]:
            yield f"darebench.{name}: is a {base.__name__}"


def callable_lines(subject, offered):
    yield f"{subject}: is callable"
    for number, each in enumerate(inspect.signature(offered).parameters.values(), 1):
        if each.kind is each.VAR_POSITIONAL:
            yield f"{subject}: takes any number of arguments from position {number}"
            continue
        if each.kind is not each.KEYWORD_ONLY:
            yield f"{subject}({each.name}): is at position {number}"
        if each.kind is not each.POSITIONAL_ONLY:
            yield f"{subject}({each.name}): is a keyword"
        if each.default is each.empty:
            yield f"{subject}: requires {each.name}"
        else:
            yield f"{subject}({each.name}): defaults to {each.default!r}"


def commands(command, name="darebench"):
    yield name, command
    for word, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{name} {word}")


def command_lines(root):
    for name, command in commands(root):
        yield f"{name}: is a command"
        positional = [each for each in command.params if each.param_type_name == "argument"]
        for each in command.params:
            spellings = (*each.opts, *each.secondary_opts)
            words = [f"ARG{positional.index(each) + 1}"] if each in positional else spellings
            facts = _parameter_facts(each, get_type_hints(command.callback)[each.name])
            yield from (f"{name} {word}: {fact}" for fact in facts for word in words)
            if each.required:
                yield f"{name}: requires {words[0]}"


def _parameter_facts(parameter, annotation):
    kind = annotation
    while get_args(kind):  # list[str] | None
        kind = get_args(kind)[0]
    if kind is bool:
        yield "is a switch"
    elif issubclass(kind, Enum):
        yield from (f"takes {json.dumps(choice.value)}" for choice in kind)
    else:
        yield f"takes {_NUMBERS.get(kind, 'string')}"
    yield from bounds({"minimum": parameter.min, "maximum": parameter.max})
    if parameter.multiple or parameter.nargs == -1:
        yield "repeats"
    if parameter.envvar:
        yield f"reads {parameter.envvar}"
    if parameter.default not in (None, (), []) and parameter.default is not False:
        yield f"defaults to {json.dumps(parameter.default, default=str)}"


def file_lines():
    yield from model_lines("campaign", Campaign, named={"ModelSpec": "model"})
    yield from model_lines("model", ModelSpec)
    yield from model_lines("site", Site)
    yield from model_lines("hardware", Hardware)
    yield from model_lines("task", FrontMatter)
    yield from (f"task.{key}" for key in DESCRIPTIVE_KEYS)
    yield from (f"task: has the section {title}" for title in TITLES)
    for name, columns in (("price list", prices._COLUMNS), ("table of tasks", table._COLUMNS)):
        for column, others in columns.items():
            yield from (f"{name}: has the column {word}" for word in (column, *others))


def chart_lines():
    schema = json.loads((CHART / "values.schema.json").read_bytes())
    lines = Schemas(schema["definitions"]).lines("values", schema)
    supplied = set(_supplied("values", yaml.safe_load((CHART / "values.yaml").read_bytes())))
    return (line for line in lines if line not in supplied)


def _supplied(subject, values):
    """What the schema requires of values.yaml, it does not require of the user."""
    for name, inner in values.items() if isinstance(values, dict) else ():
        yield f"{subject}: requires {name}"
        yield from _supplied(f"{subject}.{name}", inner)


def resource_lines():
    spec = yaml.safe_load((CHART / "crds/evaluation.yaml").read_bytes())["spec"]
    names = spec["names"]
    for name in (names["plural"], names["singular"], *names["shortNames"]):
        yield f"{names['kind']}: is named {name}"
    for version in (version for version in spec["versions"] if version["served"]):
        yield f"{names['kind']}: is {spec['scope']} in {spec['group']}/{version['name']}"
        yield from Schemas({}).lines(names["kind"], version["schema"]["openAPIV3Schema"])
        for column in version["additionalPrinterColumns"]:
            yield f"{names['kind']}: has the column {column['name']} from {column['jsonPath']}"


def name_lines():
    """Names that programs write or look for, and that no schema lists."""
    lists = {
        "audit flag": RULES,
        "GROUP": GROUPS,
        "lint code": get_args(Code),
        "match": table.MATCHES,
        "preset": preset_table().presets,
        "problem kind": get_args(ProblemKind),
        "scripted judge": judges._SCRIPTS,
        "scripted meta-judge": meta_judges.SCRIPTS,
        "scripted model": baselines.SCRIPTS,
        "suite": SUITES,
    }
    return (f"{what}: can be {name}" for what, names in lists.items() for name in names)


def variable_lines():
    """Those that the manual names and that a command, the source or compose.yaml still knows."""
    files = [ROOT / "compose.yaml", *(file for folder in _SOURCE for file in (ROOT / folder).rglob("*.py"))]
    known = _variables([*(file.read_text("utf-8") for file in files), *command_lines(program())])
    named = _variables(page.file.read_text("utf-8") for page in PAGES.values())
    return (f"{name}: is a variable" for name in named if {name, f"{name}_FILE"} & known)


def _variables(texts):
    return set(re.findall(r"\bDAREBENCH_[A-Z_]*[A-Z]\b", "\n".join(texts)))
