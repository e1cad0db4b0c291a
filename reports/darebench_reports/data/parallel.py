"""Reads a campaign's models on every core, for a command whose process has one thread.

The workers are forked, so each starts with all that the command has imported and verified. A spawned one
would first spend half a second on that.
"""

import os
import signal
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from math import ceil
from multiprocessing import get_context, parent_process
from threading import Thread
from typing import TypeVar

from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.store.folder import FolderStore
from darebench_core.store.protocol import PACKS_AT_ONCE

R = TypeVar("R")
Work = Callable[[CampaignEvidence, str], R]

_MODELS_PER_PROCESS = 4  # fewer do not repay a worker's start
_MOST_PROCESSES = 8

_campaign: CampaignEvidence  # in a worker, which inherits it since it cannot be pickled


def map_models(
    work: Work[R],
    campaign: CampaignEvidence,
    aliases: Sequence[str],
    *,
    may_fork: bool,
    are_light: bool = False,
) -> list[R]:
    """Any store but a folder has connections, which two processes cannot share.

    `are_light` says that each model takes only a few requests, so a distant store may do several at once.
    """
    can_fork = may_fork and sys.platform == "linux" and isinstance(campaign.objects.store, FolderStore)
    cores = len(os.sched_getaffinity(0)) if can_fork else 1
    processes = min(cores, _MOST_PROCESSES, len(aliases) // _MODELS_PER_PROCESS)
    if processes > 1:
        share = ceil(len(aliases) / processes)
        # After any failure the work is done again below, which raises an error as it would be without.
        with (
            suppress(Exception),
            ProcessPoolExecutor(processes - 1, get_context("fork"), _start_worker, (campaign,)) as pool,
        ):
            rest = pool.map(partial(_in_worker, work), aliases[share:], chunksize=share)
            return [*(work(campaign, alias) for alias in aliases[:share]), *rest]
    if are_light:
        return list(campaign.objects.store.each(partial(work, campaign), aliases, PACKS_AT_ONCE))
    return [work(campaign, alias) for alias in aliases]


def _start_worker(campaign: CampaignEvidence) -> None:
    global _campaign
    _campaign = campaign
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A pool's workers would wait for ever on a command that was killed."""
    if parent := parent_process():
        parent.join()
    os._exit(1)


def _in_worker(work: Work[R], alias: str) -> R:
    return work(_campaign, alias)
