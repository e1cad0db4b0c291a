"""The `darebench tasks pull` command, which fetches the paper's tasks and shows their terms."""

import typer

from darebench._cli.commands.tasks.listing import summarise
from darebench._cli.flags.options import Json, argument, flag
from darebench._cli.terminal import note, print_json, say
from darebench_core.errors import BadInput


def pull(
    suite: str = argument("omnistepbench", "This is the only suite that can be pulled."),
    origin: str | None = flag(
        "--from", "DIR|URL", "Pull from this local copy or mirror of the authors' repository."
    ),
    revision: str | None = flag(
        "--revision", "REV", "Pull this branch or full commit hash in place of the pinned commit."
    ),
    as_json: Json = False,
) -> None:
    """Fetch the paper's 233 tasks. A campaign then lists them as omnistepbench."""
    from darebench_tasks import pull as published
    from darebench_tasks.sources import PUBLISHED

    if suite.lower() != PUBLISHED:
        raise BadInput(f"{suite!r} is not a suite that can be pulled", remedy=f"The only one is {PUBLISHED}.")
    note(f"{published.TERMS}\n")
    pulled = published.pull(origin, revision)
    for path in pulled.licences[:1]:
        note(f"The full terms are in {path}")
    for error in pulled.broken:
        note(f"error: {error}")
    if as_json:
        ids = [task.id for task in pulled.tasks]
        print_json(
            {"folder": pulled.folder, "origin": pulled.origin, "revision": pulled.revision, "tasks": ids}
        )
    else:
        say(f"Pulled {pulled.origin} {f'at {pulled.revision}' if pulled.revision else 'as it stands'}")
        summarise(pulled.tasks)
        say(f"Next: darebench tasks list {PUBLISHED}")
    raise typer.Exit(1 if pulled.broken else 0)
