"""Wiring a service: the controller, with what it needs of the packages that it may not import."""

import asyncio
import json
import logging
import os
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from fastapi import FastAPI
from starlette.requests import Request

from darebench._campaign_file import check_meta_judge
from darebench._client.endings import halt_of
from darebench._server.desks import service_desk
from darebench._signals import on_stop_signal
from darebench_controller.sandbox.capacity import CLUSTER_CAPACITY, local_capacity
from darebench_controller.service.admission import Library
from darebench_controller.service.control import Control
from darebench_controller.service.http.app import build_app, serve
from darebench_controller.service.http.identity import SignInProxy
from darebench_controller.service.http.sign_in import visitor
from darebench_controller.service.service import Service
from darebench_controller.service.tokens import Tokens
from darebench_controller.workers.host import Host
from darebench_core.chat.client import connect
from darebench_core.errors import BadInput, located
from darebench_core.evidence.ledger import Ledger
from darebench_core.evidence.reader import CampaignEvidence, Evidence
from darebench_core.files.secret_settings import secret_from
from darebench_core.listening import listen
from darebench_core.signing.keys import PublicKey, Trust, load_signer, load_trust
from darebench_core.signing.keys import Role as KeyRole
from darebench_core.spec.campaign import Campaign, SandboxKind
from darebench_core.spec.site import load_site
from darebench_core.store.locations import open_store
from darebench_reports.data.results import Visible, everything
from darebench_reports.render.exports.run_json import run_json
from darebench_reports.render.pages.app import pages_app
from darebench_reports.render.pages.parts.progress import Halt
from darebench_tasks.sources import Selection, is_suite, load_tasks, select

if TYPE_CHECKING:
    from darebench_controller.service.http.oidc import OidcProvider

_AUDIT_INTERVAL_SECONDS = 2

log = logging.getLogger("darebench.service")

LIBRARY = Library(
    is_suite=is_suite,
    load=lambda source: load_tasks([source], Path()),
    leave_out=lambda tasks, globs: select(tasks, Selection(only=tuple(globs))),
    check_meta_judge=check_meta_judge,
)


@dataclass(frozen=True)
class ServiceSettings:
    store: str | None = None
    trust: Path | None = None
    site: Path | None = None
    sandbox: SandboxKind = "auto"
    slots: int | None = None
    with_auditor: bool = False
    as_json: bool = False
    auditor_url: str | None = None


class _GrowingTrust(Trust):
    """This installation's keys and those in a file, read again because an auditor may make its key later."""

    def __init__(self, file: Path | None) -> None:
        self._file = file
        self._read()

    def find(self, role: KeyRole, key_id: str) -> PublicKey | None:
        if super().find(role, key_id) is None:
            self._read()
        return super().find(role, key_id)

    def __str__(self) -> str:
        self._read()
        return super().__str__()

    def _read(self) -> None:
        super().__init__(load_trust() | load_trust(self._file))


def build_service(settings: ServiceSettings) -> Service:
    store, signer = open_store(settings.store), load_signer("controller")
    if settings.with_auditor:
        load_signer("auditor")
    trust = _GrowingTrust(settings.trust)
    capacity = CLUSTER_CAPACITY if settings.sandbox == "kubernetes" else local_capacity()
    host = Host(
        Evidence(store, trust),
        Ledger(store, signer, trust),
        load_site(settings.site),
        capacity=replace(capacity, sandboxes=settings.slots or capacity.sandboxes),
        sandbox=settings.sandbox,
    )
    control = Control(store, signer)
    tokens = Tokens(control, secret_from("DAREBENCH_ADMIN_TOKEN"))
    library = LIBRARY
    if settings.with_auditor:
        library = replace(LIBRARY, check_meta_judge=partial(_check_own_meta_judge, host))
    return Service(host, control, tokens, library, run_json, partial(_print_token, as_json=settings.as_json))


def _check_own_meta_judge(host: Host, campaign: Campaign) -> None:
    """This process will ask it, so a missing key or certificate is found now, and not after the runs."""
    check_meta_judge(campaign)
    if campaign.meta_judge is None or campaign.meta_judge.script:
        return
    with located(field="meta_judge"):
        spec = host.site.resolve(campaign.meta_judge)
        try:
            connect(spec, host.environ)
        except BadInput as error:
            error.remedy = (
                "This service audits (--with-auditor), so it calls the meta-judge itself. "
                "Have its operator correct that and start it again, or name another meta_judge."
            )
            raise


def _print_token(token: str, *, as_json: bool) -> None:
    """Past the log, which is often shipped elsewhere and kept."""
    line = json.dumps({"token": token}) if as_json else f"The admin's token, shown this once: {token}"
    print(line, flush=True)


def service_app(
    service: Service, proxy: SignInProxy, provider: "OidcProvider | None", settings: ServiceSettings
) -> FastAPI:
    def visible(request: Request) -> Visible:
        return visitor(request).sees if visitor(request).bound else everything

    def ended(request: Request, campaign: CampaignEvidence) -> Halt | None:
        return halt_of(campaign, is_operator=visitor(request).has("operator"))

    desk = service_desk(service.host.evidence, settings.with_auditor, settings.auditor_url, provider)
    return build_app(service, proxy, provider, pages_app(service.host.evidence, visible, ended, desk))


async def run_service(
    settings: ServiceSettings, proxy: SignInProxy, provider: "OidcProvider | None", host: str, port: int
) -> None:
    service, stop = build_service(settings), asyncio.Event()
    on_stop_signal(stop.set)
    app = service_app(service, proxy, provider, settings)
    with listen(host, port) as listener:
        address = f"[{host}]" if ":" in host else host
        location = service.host.evidence.store.location
        log.info("listening on http://%s:%d, with the store %s", address, listener.getsockname()[1], location)
        async with _surroundings(service, port), asyncio.TaskGroup() as group:
            beside = [group.create_task(_audit(service, settings))] if settings.with_auditor else []
            await serve(service, app, listener, stop)
            for task in beside:
                task.cancel()


def _surroundings(service: Service, port: int) -> AbstractAsyncContextManager[None]:
    if service.host.sandbox != "kubernetes":
        return nullcontext()
    from darebench_controller.operator.startup import in_cluster

    return in_cluster(service, port)


async def _audit(service: Service, settings: ServiceSettings) -> None:
    from darebench_auditor.service.watcher import StoreWatcher

    if settings.site:  # the auditor looks up a meta-judge's endpoint through this variable
        os.environ["DAREBENCH_SITE"] = str(settings.site)
    await StoreWatcher(service.host.evidence, load_signer("auditor")).forever(_AUDIT_INTERVAL_SECONDS)
