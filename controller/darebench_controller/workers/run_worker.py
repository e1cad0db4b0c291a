"""What becomes of one run that the scheduler hands out: it is attempted, and then scored.

The two halves share nothing but the store. The attempt gives up its model's slot before its end is written,
and scoring reads that end back. So a slow grader or judge holds up no model, and a resume or a regrade can
begin with the second half.
"""

from dataclasses import dataclass

from darebench_controller.scheduling.scheduler import AttemptResult, Ticket
from darebench_controller.workers.attempt_worker import AttemptWorker
from darebench_controller.workers.score_worker import ScoreWorker
from darebench_core.evidence.runs import Run


@dataclass(frozen=True)
class RunWorker:
    attempts: AttemptWorker
    scorer: ScoreWorker

    async def attempt_then_score(self, run: Run, ticket: Ticket) -> AttemptResult:
        """It returns once the score is queued. A run that has no end goes back to the scheduler."""
        result = await self.attempts.attempt(run, ticket)
        if result.run.end is not None:
            self.scorer.submit_unless_scored(result.run)
        return result
