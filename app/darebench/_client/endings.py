"""Why the work on a campaign ended short. A local run notes it where a service does, for the pages."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress

from darebench_controller.service.control import Control
from darebench_controller.service.journal import Journal, TurnOutcome, last_ending
from darebench_core.errors import DareError
from darebench_core.evidence.blinding import WITHHELD_WHILE_BLIND
from darebench_core.evidence.reader import CampaignEvidence, Evidence
from darebench_core.evidence.records import Epoch
from darebench_core.signing.keys import Signer
from darebench_reports.render.pages.parts.progress import Halt


async def noting_why(
    work: Awaitable[str | None], evidence: Evidence, signer: Signer, epoch: Epoch
) -> str | None:
    """`work` returns why it stopped early, if it did."""

    def note(ending: TurnOutcome) -> None:
        with suppress(DareError):  # a store that is down must not hide the cause from the terminal
            Journal(Control(evidence.store, signer), evidence).end(epoch, ending)

    try:
        stopped = await work
    except DareError as error:
        await asyncio.to_thread(note, TurnOutcome(phase="failed", detail=_storable(str(error))))
        raise
    if stopped:
        await asyncio.to_thread(note, TurnOutcome(phase="stopped", detail=_storable(stopped)))
    return stopped


def _storable(text: str) -> str:
    return text.encode("utf-8", "replace").decode()


def halt_of(campaign: CampaignEvidence, *, is_operator: bool = True) -> Halt | None:
    """A cause can quote an endpoint, and so tell who a vendor is."""
    ending = last_ending(campaign)
    if not (ending and ending.detail):
        return None
    cause = ending.detail if is_operator or not campaign.blind else WITHHELD_WHILE_BLIND
    return Halt(ending.phase, f"It {ending.phase}: {cause}")
