"""`darebench cache`."""

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

import typer

from darebench._cli.flags.options import Json, flag, switch
from darebench._cli.terminal import note, print_json, print_table, say
from darebench_core.files.homes import cache_home

if TYPE_CHECKING:
    from darebench_controller.sandbox.cache.cleaning import Kept


def register(app: typer.Typer) -> None:
    cache = typer.Typer(callback=_alone, invoke_without_command=True, rich_markup_mode=None)
    cache.command("list")(list_cache)
    cache.command("prune")(prune)
    app.add_typer(cache, name="cache", help="List and prune the built environments and other downloads.")


def _alone(context: typer.Context, as_json: Json = False) -> None:
    if context.invoked_subcommand is None:
        list_cache(as_json)


def list_cache(as_json: Json = False) -> None:
    """List what is kept. `darebench cache` alone does the same."""
    from darebench_controller.sandbox.cache.cleaning import kept

    entries = kept()
    _show(entries, f"{cache_home()} holds {_size(entries)}.", as_json=as_json)


def prune(
    days: int = flag("--days", "N", "Remove what no run has used for this many days.", 30, min=0, max=36500),
    everything: bool = switch("--all", "Remove every environment, lock, index and old toolchain."),
    as_json: Json = False,
) -> None:
    """Remove the environments that are no longer used."""
    from darebench_controller.sandbox.cache.cleaning import prunable, remove

    removed = []
    for entry in prunable(None if everything else datetime.now(UTC) - timedelta(days=days)):
        if remove(entry):
            removed.append(entry)
        else:
            note(f"{entry.name} is in use, and stays.")
    nothing = "Nothing was removed." + ("" if everything else " `--days 0` or `--all` removes more.")
    _show(removed, f"Removed {_size(removed)}." if removed else nothing, as_json=as_json)


def _show(entries: "list[Kept]", closing: str, *, as_json: bool) -> None:
    if as_json:
        print_json(entries)
        return
    if entries:
        rows = [(it.kind, it.name, _size([it]), f"{it.used:%Y-%m-%d}", it.holds) for it in entries]
        print_table(("Kind", "Name", "Size", "Last use", "Holds"), rows, right=("Size",))
    say(closing)


def _size(entries: "list[Kept]") -> str:
    return f"{sum(entry.bytes for entry in entries) / 1e6:,.1f} MB"
