"""The commands with which others check the evidence: verify and keys."""

import os
from pathlib import Path

import typer

from darebench._cli.flags.options import (
    Json,
    Server,
    argument,
    flag,
    switch,
)
from darebench._cli.flags.place import Place
from darebench._cli.terminal import print_json
from darebench_core.errors import BadInput


def verify(
    place: Place,
    name: str = argument("NAME|FILE", "Check this campaign, or a trial's bundle or commitment."),
    seal: str | None = flag("--seal", "DIGEST", "Also check against a seal that `run` or `audit` printed."),
    commitment: Path | None = flag(
        "--commitment", "FILE", "Check a bundle against the commitment that you were given."
    ),
    as_json: Json = False,
) -> None:
    """Check every hash and signature, and name what is wrong."""
    from darebench._cli.verification import print_verification, verify_file
    from darebench_auditor.verify import verify_campaign
    from darebench_core.signing.keys import load_trust

    trusted = load_trust(place.trust)  # the checker's own: a service's word for who signs would prove nothing
    if commitment or name.endswith(".zip") or os.path.isfile(name):  # noqa: PTH113
        raise typer.Exit(0 if verify_file(Path(name), trusted, seal, commitment, as_json=as_json) else 1)
    result = verify_campaign(place.connect().evidence.store, trusted, name, seal)
    if as_json:
        print_json(result)
    else:
        print_verification(result)
    raise typer.Exit(0 if result.ok else 1)


def keys(
    rotate: bool = switch("--rotate", "First replace the signing keys. Old results still verify."),
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Print this installation's public keys. Whoever checks your results passes them to --trust."""
    from darebench_core.signing.keys import rotate_keys

    if rotate:
        if server:
            raise BadInput("works only where the keys are", field="--rotate", remedy="Run it on the server.")
        rotate_keys()
    lines = str(Place(server=server).connect().public_keys()).splitlines()
    if as_json:
        print_json([dict(zip(("role", "key"), line.split(), strict=True)) for line in lines])
    else:
        print("\n".join(lines))
