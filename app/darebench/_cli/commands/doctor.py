"""`darebench doctor`."""

from typing import Annotated

import typer

from darebench._cli.options import Json

_STYLES = {"ok": "", "note": "yellow", "failed": "red"}


def doctor(
    endpoint: Annotated[
        str | None,
        typer.Option(
            metavar="URL|ID|FILE",
            help="Check a URL, openrouter/VENDOR/ID, ollama/ID or a campaign file, not this machine.",
        ),
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="ID", help="The model's id at that URL.")] = None,
    api: Annotated[str | None, typer.Option(metavar="NAME", help="chat, responses or anthropic.")] = None,
    api_key_env: Annotated[
        str | None, typer.Option(metavar="NAME", help="The variable with its key.")
    ] = None,
    context_window: Annotated[int | None, typer.Option(metavar="N", help="The window to check for.")] = None,
    vision: Annotated[bool, typer.Option("--vision", help="Check that it sees images.")] = False,
    as_json: Json = False,
) -> None:
    """Check this machine or an endpoint, and say how to put it right."""
    import asyncio

    from darebench._cli.terminal import note, print_json, say
    from darebench_controller.sandbox.checkup import check_machine
    from darebench_core.errors import BadInput

    given = {"model": model, "api": api, "api_key_env": api_key_env, "context_window": context_window}
    flags = {name: value for name, value in (given | {"vision": vision or None}).items() if value is not None}
    if endpoint is not None:
        from darebench._cli.endpoint_check import check_endpoints

        checks, verdict = asyncio.run(check_endpoints(endpoint, flags)), "Ready for a campaign."
    elif flags:
        raise BadInput("is required with a model's flags", field="--endpoint", remedy="Give the model's URL.")
    else:
        checks, verdict = asyncio.run(check_machine(note)), "This machine can run campaigns."
    ready = all(check.state != "failed" for check in checks)
    if as_json:
        print_json({"ready": ready, "checks": checks})
    else:
        width = max(len(check.name) for check in checks) + 2
        for check in checks:
            say(f"{check.state:<7}{check.name:<{width}}{check.detail}", _STYLES[check.state])
            for line in (check.remedy or "").splitlines():
                say(f"{'':<{7 + width}}{line}")
        say()
        say(verdict if ready else "Runs cannot work until what failed is put right.")
    raise typer.Exit(0 if ready else 1)


def register(app: typer.Typer) -> None:
    app.command()(doctor)
