"""The commands that prepare and run a server: serve, auditor serve, images and setup."""

from enum import StrEnum
from pathlib import Path
from typing import Any

from darebench._cli.flags.options import Json, Store, Trust, argument, flag
from darebench._cli.terminal import note, say
from darebench_core.errors import BadInput


class SandboxChoice(StrEnum):
    auto = "auto"
    bubblewrap = "bubblewrap"
    docker = "docker"
    kubernetes = "kubernetes"


def _setting(name: str, metavar: str | None, text: str, default: object = None, **more: Any) -> Any:
    """A flag that can also be set in the environment, as DAREBENCH_NAME."""
    variable = "DAREBENCH_" + name.removeprefix("--").replace("-", "_").upper()
    return flag(name, metavar, text, default, **{"envvar": variable, **more})


def serve(
    # Kubernetes sets DAREBENCH_PORT in every pod beside a Service named darebench, so ours has another name.
    host: str = _setting(
        "--host", "ADDRESS", "Listen on this address.", "127.0.0.1", envvar="DAREBENCH_LISTEN_HOST"
    ),
    port: int = _setting(
        "--port", "N", "Listen on this port.", 8080, envvar="DAREBENCH_LISTEN_PORT", min=0, max=65535
    ),
    store: Store = None,
    trust: Trust = None,
    site: Path | None = _setting("--site", "FILE", "Offer the endpoints and images in this file."),
    sandbox: SandboxChoice = _setting(
        "--sandbox", None, "Run every campaign on this back end.", SandboxChoice.auto
    ),
    slots: int | None = _setting(
        "--slots", "N", "Run N sandboxes at once. The default fits this machine.", min=1
    ),
    with_auditor: bool = _setting("--with-auditor", None, "Also audit, in this process.", False),
    auditor_url: str | None = _setting("--auditor-url", "URL", "Pass reviewers' rulings to this auditor."),
    proxy_address: list[str] | None = _setting(
        "--proxy-address", "CIDR", "Trust a sign-in proxy at this address. It can be repeated."
    ),
    proxy_user_header: str = _setting(
        "--proxy-user-header",
        "NAME",
        "Read the user's name from this header of the proxy.",
        "X-Forwarded-User",
    ),
    proxy_groups_header: str = _setting(
        "--proxy-groups-header",
        "NAME",
        "Read the user's groups from this header of the proxy.",
        "X-Forwarded-Groups",
    ),
    proxy_role: list[str] | None = _setting(
        "--proxy-role",
        "GROUP=ROLE",
        "Give a group a role. The default group is darebench-ROLE. It can be repeated.",
    ),
    oidc_issuer: str | None = _setting("--oidc-issuer", "URL", "Sign users in at this OpenID provider."),
    oidc_client_id: str | None = _setting("--oidc-client-id", "ID", "Use this client of the provider."),
    public_url: str | None = _setting("--public-url", "URL", "Have the provider send users back here."),
    oidc_role: list[str] | None = _setting(
        "--oidc-role",
        "GROUP=ROLE",
        "Give a group a role. The default group is darebench-ROLE. It can be repeated.",
    ),
    oidc_name_claim: str = _setting("--oidc-name-claim", "NAME", "Read the user's name here.", "email"),
    oidc_groups_claim: str = _setting("--oidc-groups-claim", "NAME", "Read the groups here.", "groups"),
    oidc_scopes: str | None = _setting("--oidc-scopes", "WORDS", "Ask the provider for these scopes."),
    oidc_audience: str | None = _setting(
        "--oidc-audience", "NAME", "Accept the provider's tokens for this audience."
    ),
    as_json: Json = False,
) -> None:
    """Run campaigns for a team, over HTTP. The first start prints an admin's token."""
    import asyncio

    from darebench._server.service import ServiceSettings, run_service
    from darebench._server.single_sign_on import provider_from, proxy_from
    from darebench_core.telemetry.logs import log_as_json

    proxy = proxy_from(proxy_address or [], proxy_user_header, proxy_groups_header, proxy_role or [])
    provider = provider_from(
        oidc_issuer,
        oidc_client_id,
        public_url,
        oidc_role or [],
        name_claim=oidc_name_claim,
        groups_claim=oidc_groups_claim,
        scopes=oidc_scopes,
        audience=oidc_audience,
    )
    log_as_json()
    settings = ServiceSettings(store, trust, site, sandbox.value, slots, with_auditor, as_json, auditor_url)
    asyncio.run(run_service(settings, proxy, provider, host, port))


def serve_auditor(
    host: str = flag("--host", None, "Serve health, metrics and rulings on this address.", "127.0.0.1"),
    port: int = flag("--port", None, "Listen on this port.", 8081, min=0, max=65535),
    interval: float = flag("--interval", "SECONDS", "Wait this long between passes.", 5),
    store: Store = None,
    trust: Trust = None,
    oidc_issuer: str | None = _setting("--oidc-issuer", "URL", "Check reviewers at this OpenID provider."),
    oidc_client_id: str | None = _setting("--oidc-client-id", "ID", "Accept ID tokens for this client."),
    oidc_role: list[str] | None = _setting(
        "--oidc-role", "GROUP=ROLE", "Give a group a role, as for `serve`."
    ),
    oidc_name_claim: str = _setting("--oidc-name-claim", "NAME", "Read the user's name here.", "email"),
    oidc_groups_claim: str = _setting("--oidc-groups-claim", "NAME", "Read the groups here.", "groups"),
) -> None:
    """Watch a store, and audit each run as it is scored."""
    from darebench_auditor.service import app as service
    from darebench_auditor.service.watcher import StoreWatcher, log
    from darebench_core.evidence.reader import Evidence
    from darebench_core.signing.keys import load_signer, load_trust
    from darebench_core.store.locations import open_store
    from darebench_core.telemetry.logs import log_as_json

    if not 0 < interval <= 86_400:
        raise BadInput(f"{interval:g} is not a pause", field="--interval", remedy="Give seconds, such as 5.")
    sign_on = None
    if oidc_issuer or oidc_client_id or oidc_role:
        from darebench._server.single_sign_on import reviewers_sign_on

        claims = {"name_claim": oidc_name_claim, "groups_claim": oidc_groups_claim}
        sign_on = reviewers_sign_on(oidc_issuer, oidc_client_id, oidc_role or [], **claims)
    signer = load_signer("auditor")
    evidence = Evidence(open_store(store), load_trust(trust))
    log_as_json()
    log.info("watching %s, and signing as: %s", evidence.store.location, signer.public)
    service.serve(StoreWatcher(evidence, signer, lambda: load_trust(trust)), host, port, interval, sign_on)


def issue_reviewer_key(
    name: str = argument("NAME", "Issue it to this reviewer, named as the service signs them in."),
    days: int = flag("--days", "N", "Let it last this many days.", 30, min=1, max=366),
) -> None:
    """Print a key with which a reviewer rules in a service's pages."""
    from darebench_auditor.service.reviewers import Reviewers
    from darebench_core.signing.keys import keys_folder, load_signer

    if not (file := keys_folder() / "auditor.key").exists():
        raise BadInput("is missing", file=file, remedy="Run this where `darebench auditor serve` runs.")
    print(Reviewers(load_signer("auditor")).issue_key(name, days))


def build_images(
    names: list[str] | None = argument(
        "IMAGE",
        "Build darebench, darebench-sandbox or darebench-minio. The default is all three.",
        default=None,
    ),
    registry: str | None = flag(
        "--registry", "HOST/PATH", "Name the images for this registry, and push them."
    ),
    builder: str = flag("--builder", "PROGRAM", "Build with this program, such as podman.", "docker"),
    build_arg: list[str] | None = flag(
        "--build-arg",
        "NAME=VALUE",
        "Pass this argument, such as BASE, to the Dockerfiles. It can be repeated.",
    ),
) -> None:
    """Build the images, and print their names."""
    from darebench_controller.sandbox.images import Build, chosen_images

    job = Build(builder, registry, tuple(build_arg or ()))
    for image in chosen_images(names or (), note):
        say(job.make(image))


def set_up_secrets(
    folder: Path = argument("FOLDER", "Keep the secrets in this folder."),
) -> None:
    """Make a folder's missing signing keys, passwords and admin token."""
    from darebench._server.secret_files import make_secrets

    make_secrets(folder)
    say(f"The secrets are in {folder}, under controller, auditor and minio.")


def set_up_store(store: Store = None) -> None:
    """Make a MinIO bucket, and users for the controller and auditor."""
    from darebench._server.bucket import set_up_bucket, user_of

    set_up_bucket(store, note)
    say(f"{store} is ready for {user_of('controller')} and {user_of('auditor')}.")
