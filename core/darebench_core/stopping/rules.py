"""Which runs are needed next, and when the answer is known.

A rule asks for each model's first `depths` blocks. Once those have their scores, `look` either gives the
`answer` or asks for more. It depends on nothing else, so a resume, a report and `verify` all replay it.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from darebench_core.spec.campaign import Stop
from darebench_core.stopping.order import Block, Draw
from darebench_core.stopping.wager import Wager
from darebench_core.values import Frozen

Bounds = tuple[float, float]  # the least and the most that a run's audited score can turn out to be
Scores = Callable[[str, Draw], Bounds]

UNKNOWN: Bounds = (0.0, 1.0)


class Ruling(Frozen):
    known: bool  # False if runs with no final score leave it open, though all that could help were made
    leader: str | None = None
    passed: bool | None = None  # against a baseline


@dataclass(frozen=True)
class Course:
    blocks: Sequence[Block]
    tasks: Collection[str]  # those that the question is about; the others are run alongside
    repeats: int


class StoppingRule:
    def __init__(self, course: Course, stop: Stop, models: Sequence[str]) -> None:
        self.course = course
        self.depths = dict.fromkeys(models, 1)
        self.answer: Ruling | None = None
        self._stop = stop

    def look(self, scores: Scores) -> None:
        raise NotImplementedError

    def replay(self, scores: Scores) -> Ruling:
        while self.answer is None:
            self.look(scores)
        return self.answer

    def draws(self, start: int, end: int) -> Iterator[Draw]:
        return (draw for block in self.course.blocks[start:end] for draw in block if draw)

    def _bounds(self, scores: Scores, model: str, block: int) -> list[Bounds]:
        return [
            scores(model, draw) if draw and draw.task in self.course.tasks else (0.0, 0.0)
            for draw in self.course.blocks[block]
        ]

    def _wager(self, points: float, risk: float) -> Wager:
        course = self.course
        return Wager(len(course.blocks), len(course.tasks) * course.repeats, points / 100, risk)


class Race(StoppingRule):
    """Ends when the leader is shown to be no more than the margin behind each rival.

    A rival of whom that is shown rests, and takes up its runs again if a new leader cannot show the same. So
    a wrong answer needs one of the other models to win its wager against the best, and they share the risk.
    """

    def __init__(self, course: Course, stop: Stop, contenders: Sequence[str], others: Sequence[str] = ()):
        """The `others` do not compete, and keep pace with the leader."""
        super().__init__(course, stop, [*contenders, *others])
        self._seen: dict[str, list[list[Bounds]]] = {model: [] for model in contenders}
        self._totals = dict.fromkeys(contenders, 0.0)
        self._others = others
        self._wagers: dict[tuple[str, str], Wager] = {}

    def look(self, scores: Scores) -> None:
        depths = self.depths
        for model, seen in self._seen.items():
            if len(seen) < depths[model]:
                seen.append(self._bounds(scores, model, len(seen)))
                self._totals[model] += sum(least for least, _ in seen[-1])
        front = max(depths.values())
        leader = max((model for model in self._seen if depths[model] == front), key=self._totals.__getitem__)
        rivals = [model for model in self._seen if model != leader and not self._holds_off(leader, model)]
        behind = [model for model in rivals if depths[model] < front]
        if not rivals or (not behind and front == len(self.course.blocks)):
            self.answer = Ruling(known=not rivals, leader=leader)
            return
        for model in behind or (leader, *rivals, *self._others):
            depths[model] += 1

    def _holds_off(self, leader: str, rival: str) -> bool:
        if (leader, rival) not in self._wagers:
            risk = self._stop.risk / (len(self._seen) - 1)
            self._wagers[leader, rival] = self._wager(self._stop.margin, risk)
        wager = self._wagers[leader, rival]
        while not wager.won and wager.seen < self.depths[rival]:
            pairs = zip(self._seen[leader][wager.seen], self._seen[rival][wager.seen], strict=True)
            wager.see([most - least for (least, _), (_, most) in pairs])
        return wager.won


class RegressionCheck(StoppingRule):
    """Ends when a candidate is shown to be within the margin of a baseline's scores, or beyond it.

    Only one of the two answers can be wrong, so each wager has the whole risk.
    """

    def __init__(self, course: Course, stop: Stop, candidate: str, baseline: Mapping[str, float]) -> None:
        super().__init__(course, stop, [candidate])
        self._candidate = candidate
        self._baseline = baseline
        self._within = self._wager(stop.margin, stop.risk)
        self._beyond = self._wager(-stop.margin - 1e-6, stop.risk)  # a fall of just the margin passes

    def look(self, scores: Scores) -> None:
        block = self._within.seen
        bars = [self._baseline.get(draw.task, 0) if draw else 0 for draw in self.course.blocks[block]]
        pairs = list(zip(bars, self._bounds(scores, self._candidate, block), strict=True))
        self._within.see([bar - least for bar, (least, _) in pairs])
        self._beyond.see([most - bar for bar, (_, most) in pairs])
        if self._within.won or self._beyond.won:
            self.answer = Ruling(known=True, passed=self._within.won)
        elif block + 1 == len(self.course.blocks):
            self.answer = Ruling(known=False)
        else:
            self.depths[self._candidate] += 1
