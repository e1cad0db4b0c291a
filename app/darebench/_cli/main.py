"""The `darebench` program: which commands it has, and how an error becomes a message and an exit status."""

import sys
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

import typer

from darebench._cli.commands import (
    agents,
    auditing,
    cache,
    hosting,
    reporting,
    results,
    running,
    tokens,
    transfer,
    trial,
    verify,
)
from darebench._cli.commands.tasks import authoring, health, importing, listing, pulling
from darebench._cli.terminal import note
from darebench_core.errors import DareError

Command = Callable[..., None]


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("darebench"))
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit."),
    ] = False,
) -> None:
    """Find the model for your agent workload, and its cost, with evidence that others can check."""


def _with_flag_groups(command: Command) -> Command:
    """Typer knows only single flags, so a parameter that is a dataclass becomes a flag for each field."""
    own = signature(command).parameters.values()
    groups: dict[str, Any] = {each.name: each.annotation for each in own if is_dataclass(each.annotation)}
    flags = [each for each in own if each.name not in groups]
    flags += [each for group in groups.values() for each in signature(group).parameters.values()]

    @wraps(command)
    def with_flags(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        command(**given)

    with_flags.__signature__ = Signature([each.replace(kind=Parameter.KEYWORD_ONLY) for each in flags])  # type: ignore[attr-defined]
    return with_flags


def _add(app: typer.Typer, *commands: Command, **renamed: Command) -> None:
    for name, command in ({each.__name__: each for each in commands} | renamed).items():
        app.command(name)(_with_flag_groups(command))


def _group(app: typer.Typer, name: str, summary: str) -> typer.Typer:
    group = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
    app.add_typer(group, name=name, help=summary)
    return group


def build_app() -> typer.Typer:
    """`--help` lists the commands in the order in which they are added here."""
    app = typer.Typer(
        name="darebench",
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    _add(app, running.demo, running.run, running.regrade, running.cancel, running.doctor)
    _add(app, results.runs, results.show, verify.keys, results.view)
    _add(app, reporting.report, reporting.compare, reporting.recommend, reporting.prices)
    _add(app, transfer.export, **{"import": transfer.import_results})
    _add(app, verify.verify, results.replay, auditing.audit, auditing.review, results.erase, hosting.serve)
    tasks = _group(app, "tasks", "List, write, import, check and curate tasks.")
    _add(tasks, list=listing.list_tasks)
    _add(
        tasks, authoring.new, authoring.lint, authoring.curate, authoring.export, pulling.pull, health.health
    )
    group = _group(tasks, "import", "Make tasks from a spreadsheet or a source benchmark.")
    _add(group, importing.table, importing.tablebench, importing.lexeval)
    cache.register(app)
    _add(_group(app, "agents", "Try an agent of your own, or a preset."), agents.check)
    group = _group(app, "trial", "Run a blind, registered trial of several vendors.")
    _add(group, trial.register, trial.report, trial.reveal, trial.export)
    group = _group(app, "tokens", "Make, list and revoke a service's tokens.")
    _add(group, create=tokens.create, list=tokens.list_tokens, revoke=tokens.revoke)
    auditor = _group(app, "auditor", "Run the auditor as a service.")
    _add(auditor, serve=hosting.serve_auditor, key=hosting.issue_reviewer_key)
    _add(_group(app, "images", "Build the container images."), build=hosting.build_images)
    group = _group(app, "setup", "Prepare a server's secrets and its MinIO.")
    _add(group, secrets=hosting.set_up_secrets, store=hosting.set_up_store)
    return app


def main() -> None:
    try:
        build_app()()
    except DareError as error:
        note(f"error: {error}")
        sys.exit(error.exit_status)
