"""The candidates side by side on each workload of a mix, and the search for the best way to share it out.

Where a mix is of categories, tags or families, each of them stands for a workload here.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf

from darebench_reports.analysis.recommending.needs import Mix
from darebench_reports.data.task_means import known_mean, skipped_share
from darebench_reports.figures.matrix import Figure, percent
from darebench_reports.figures.shared_tasks import Entrant
from darebench_reports.stats.intervals import Cluster

Route = dict[str, str]  # a model for each workload
# A value for each shared task, in the contest's order, by workload.
Values = Mapping[str, Sequence[float]]

_SLACK = 1 + 1e-9  # so that a cost that is exactly the budget fits, however its sum was rounded


def _accuracy(entrant: Entrant, counted: Callable[[str], bool]) -> float:
    pairs = zip(entrant.tasks, entrant.scores, strict=True)
    return known_mean(score for task, score in pairs if counted(task.cluster)) or 0


@dataclass(frozen=True)
class Contest:
    mix: Mix
    entrants: dict[str, dict[str, Entrant]]  # by workload, then by model; no workload is without one
    budget: float | None

    @cached_property
    def clusters(self) -> dict[str, list[str]]:
        """The cluster of each shared task, by workload."""
        return {
            w: [task.cluster for task in next(iter(each.values())).tasks] for w, each in self.entrants.items()
        }

    @cached_property
    def tasks(self) -> int:
        """A task with two tags of the mix is still one."""
        return len({task.task for each in self.entrants.values() for task in next(iter(each.values())).tasks})

    @cached_property
    def skipped(self) -> float:
        """The shared tasks are those of the model that stopped first."""
        return skipped_share(*(each.tasks for found in self.entrants.values() for each in found.values()))

    def scores(self, route: Route) -> Values:
        return {workload: self.entrants[workload][model].scores for workload, model in route.items()}

    def weighted(self, values: Values) -> list[Cluster]:
        """Clusters in which each workload weighs what the mix says, however many tasks it has."""
        clusters: dict[str, Cluster] = {}
        for workload, names in self.clusters.items():
            weight = self.mix[workload] / len(names)
            for name, value in zip(names, values[workload], strict=True):
                before = clusters.get(name, (0.0, 0.0))
                clusters[name] = (before[0] + weight, before[1] + weight * value)
        return list(clusters.values())

    def accuracy(self, values: Values) -> Figure:
        return percent(self.weighted(values), self.tasks, self.skipped)

    def mean(self, route: Route, figure: Callable[[Entrant], float | None]) -> float | None:
        parts = [figure(self.entrants[workload][route[workload]]) for workload in self.mix]
        if None in parts:
            return None
        return sum(share * (part or 0) for share, part in zip(self.mix.values(), parts, strict=True))

    def cost(self, route: Route) -> float | None:
        return self.mean(route, lambda entrant: entrant.cost)

    def cost_at_least(self, route: Route) -> float | None:
        """None where the whole cost is known, or none of it."""
        if all(self.entrants[workload][model].cost_is_known for workload, model in route.items()):
            return None
        return self.mean(route, lambda entrant: entrant.spend.mean or 0) or None

    def could_overtake(self, behind: Route, ahead: Route) -> bool:
        """Whether the runs that have no score or no verdict could, by all going its way."""
        best = self.mean(behind, lambda entrant: known_mean(task.best for task in entrant.tasks))
        return (
            round((best or 0) - (self.mean(ahead, lambda entrant: known_mean(entrant.scores)) or 0), 9) >= 0
        )

    def affordable(self, route: Route) -> bool:
        return self.budget is None or (
            (cost := self.cost(route)) is not None and cost <= self.budget * _SLACK
        )

    def alone(self, model: str) -> Route:
        return dict.fromkeys(self.mix, model)

    def singles(self, counted: Callable[[str], bool] = bool) -> list[str]:
        """The models that can take the whole mix within the budget: most accurate first, then cheapest."""

        def rank(model: str) -> tuple[float, float, str]:
            cost = self.cost(self.alone(model))
            accuracy = self.mean(self.alone(model), lambda entrant: _accuracy(entrant, counted)) or 0
            return -round(accuracy, 9), inf if cost is None else cost, model

        everywhere = set.intersection(*map(set, self.entrants.values()))
        return sorted((model for model in everywhere if self.affordable(self.alone(model))), key=rank)

    def best_route(self, counted: Callable[[str], bool] = bool) -> Route | None:
        """Exact: after each workload, only the routes that no cheaper one matches are kept.

        No workload goes to a model that solved none of it.
        """
        routes: list[tuple[float, float, Route]] = [(0.0, 0.0, {})]
        limit = inf if self.budget is None else self.budget * _SLACK
        for workload, share in self.mix.items():
            steps = [
                (inf if each.cost is None else share * each.cost, share * _accuracy(each, counted), model)
                for model, each in sorted(self.entrants[workload].items())
                if any(each.scores)
            ]
            longer = sorted(
                (spent + cost, -round(gained + gain, 9), at, model)
                for at, (spent, gained, _) in enumerate(routes)
                for cost, gain, model in steps
                if spent + cost <= limit
            )
            kept: list[tuple[float, float, Route]] = []
            for cost, loss, at, model in longer:
                if not kept or -loss > kept[-1][1]:
                    kept.append((cost, -loss, routes[at][2] | {workload: model}))
            routes = kept
        return routes[-1][2] if routes else None
