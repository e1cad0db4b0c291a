"""`darebench tokens`: who may use a service. With no --server, these need the store and its key."""

from enum import StrEnum
from typing import TYPE_CHECKING

from darebench._cli.flags.options import (
    Json,
    Server,
    Store,
    argument,
    flag,
)
from darebench._cli.terminal import note, print_json, print_table, say

if TYPE_CHECKING:
    from darebench._client.tokens import TokenAdmin


class Role(StrEnum):
    viewer = "viewer"
    operator = "operator"
    admin = "admin"


def create(
    name: str = argument("NAME", "Name the holder, as signed records will."),
    role: Role = flag(
        "--role",
        None,
        "A viewer reads, an operator also runs, and an admin also manages tokens.",
        Role.viewer,
    ),
    campaign: str | None = flag(
        "--campaign", "NAME", "Show only one model's runs in this campaign. It needs --alias."
    ),
    alias: str | None = flag("--alias", "NAME", "Show only this model of --campaign."),
    store: Store = None,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Make a token, and print it this once."""
    from darebench_controller.service.tokens import Grant
    from darebench_core.files.documents import validate

    grant = validate(Grant, {"name": name, "role": role.value, "campaign": campaign, "alias": alias}, None)
    made = _admin(store, server).create(grant)
    if as_json:
        print_json(made)
    else:
        note(f"The {made.role} token {made.id}, for {made.name}. It is not shown again.")
        print(made.token)


def list_tokens(store: Store = None, server: Server = None, as_json: Json = False) -> None:
    """List the tokens, without their secrets."""

    tokens = sorted(_admin(store, server).all(), key=lambda token: token.created)
    if as_json:
        print_json(tokens)
        return
    rows = (
        (
            token.id,
            token.name,
            token.role,
            f"{token.campaign}/{token.alias}" if token.bound else "everything",
            f"{token.created:%Y-%m-%d}",
            "revoked" if token.revoked else "live",
        )
        for token in tokens
    )
    print_table(("id", "name", "role", "sees", "created", "state"), rows)


def revoke(
    token_id: str = argument("ID", "Give the id that `tokens list` shows."),
    store: Store = None,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """End a token, and every browser's sign-in with it."""

    revoked = _admin(store, server).revoke(token_id)
    if as_json:
        print_json(revoked)
    else:
        say(f"The token {revoked.id} of {revoked.name} is revoked.")


def _admin(store: str | None, server: str | None) -> "TokenAdmin":
    from darebench._client.tokens import token_admin

    return token_admin(store, server)
