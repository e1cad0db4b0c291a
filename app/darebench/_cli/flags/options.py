"""The arguments and flags that several commands share, and how a command declares its own."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from darebench_core.errors import BadInput


def argument(metavar: str, text: str, default: object = ...) -> Any:
    """A parameter's default that makes it a positional argument, required unless it has a `default`."""
    return typer.Argument(default, metavar=metavar, help=text)


def flag(name: str, metavar: str | None, text: str, default: object = None, **more: Any) -> Any:
    """A parameter's default that makes it a flag with a value."""
    return typer.Option(default, name, metavar=metavar, help=text, **more)


def switch(name: str, text: str) -> Any:
    """A parameter's default that makes it a flag with no value."""
    return typer.Option(False, name, help=text)


def _refuse_a_service(context: typer.Context, store: str | None) -> str | None:
    source = context.get_parameter_source("store")
    if os.environ.get("DAREBENCH_SERVER") and not (source and source.name == "COMMANDLINE"):
        cause = f"is set, but `{context.info_name}` signs with a local key and cannot act on a service"
        remedy = "Run it where the service's keys are, with --store. For local results, give --store too."
        raise BadInput(cause, field="DAREBENCH_SERVER", remedy=remedy)
    return store


def _store(check: Callable[[typer.Context, str | None], str | None] | None = None) -> Any:
    return typer.Option(
        "--store",
        metavar="DIR|s3://BUCKET/PREFIX",
        envvar="DAREBENCH_STORE",
        help="Use the results in this folder or bucket. The default is ./darebench-results.",
        callback=check,
    )


CampaignName = Annotated[str, typer.Argument(metavar="NAME", help="Act on the campaign with this name.")]
RunId = Annotated[str, typer.Argument(metavar="RUN_ID", help="Give a run's id, or its first few characters.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON alone on standard output.")]
Store = Annotated[str | None, _store()]
StoreOnly = Annotated[str | None, _store(_refuse_a_service)]  # for a command that has no --server
Trust = Annotated[
    Path | None,
    typer.Option(
        "--trust",
        metavar="FILE",
        envvar="DAREBENCH_TRUST",
        help="Trust the public keys in this file. The default is this installation's own.",
    ),
]
Server = Annotated[
    str | None,
    typer.Option(
        "--server",
        metavar="URL",
        envvar="DAREBENCH_SERVER",
        help="Act on this service, with the token in DAREBENCH_TOKEN.",
    ),
]
Only = Annotated[
    list[str] | None,
    typer.Option(
        "--only",
        metavar="GLOB",
        help="Take the tasks with these ids; '!GLOB' leaves them out. It can be repeated.",
    ),
]
