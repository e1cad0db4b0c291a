"""Finds the results that a person means by the names given to `darebench compare`."""

from contextlib import suppress
from difflib import get_close_matches

from darebench_core.errors import BadInput, EvidenceError, NotFound
from darebench_core.evidence.derived.names import aliases_by_name
from darebench_core.evidence.reader import Evidence
from darebench_core.files.documents import did_you_mean
from darebench_reports.data.results import Results, load_results, qualified
from darebench_reports.figures.wording import listed


def named_pairs(evidence: Evidence, a: str, b: str) -> list[tuple[Results, Results]]:
    """Each side is CAMPAIGN/MODEL, a campaign, or a model. Two campaigns pair up by their models' names."""
    before, after = named(evidence, a), named(evidence, b)
    if len(before) == 1 and len(after) == 1:
        pairs = [(before[0], after[0])]
    else:
        pairs = [(x, y) for x in before for y in after if x.name == y.name]
        if not pairs or (min(len(before), len(after)) > 1 and len(pairs) < len(before)):
            lacking = listed(x.name for x in before if all(x.name != y.name for y in after))
            remedy = "Name one model on each side, as CAMPAIGN/MODEL."
            raise BadInput(f"{b} has no model to pair with {lacking} of {a}", remedy=remedy)
    if any(x.entry.key == y.entry.key for x, y in pairs):
        raise BadInput(f"{a} and {b} name the same results", remedy="Name two, as CAMPAIGN/MODEL.")
    return [
        (x, y) if x.entry.campaign == y.entry.campaign else (qualified(x), qualified(y)) for x, y in pairs
    ]


def named(evidence: Evidence, name: str) -> list[Results]:
    campaign, slash, alias = name.partition("/")
    if not slash:
        campaigns = evidence.campaigns()
        if name in campaigns:
            return load_results([evidence.open(name)])
        aliases = {each: _names_in(evidence, each) for each in campaigns}
        homes = [each for each in campaigns if name in aliases[each]]
        if len(homes) > 1:
            remedy = f"Write one of: {listed(f'{home}/{name}' for home in homes)}."
            raise BadInput(f"{len(homes)} campaigns have a model {name!r}", remedy=remedy)
        if not homes and campaigns:
            near = get_close_matches(name, set(campaigns).union(*aliases.values()), n=1)
            remedy = f"Did you mean {near[0]!r}?" if near else f"The campaigns are {listed(campaigns, 20)}."
            raise NotFound(f"there is no campaign or model {name!r}", remedy=remedy)
        campaign, alias = (homes[0], name) if homes else (name, "")
    opened = evidence.open(campaign)
    known = aliases_by_name(opened)
    if found := load_results([opened], lambda _, each: each == known.get(alias)):
        return found
    raise NotFound(f"{campaign} has no model {alias!r}", remedy=did_you_mean(alias, known))


def _names_in(evidence: Evidence, campaign: str) -> set[str]:
    """One that does not verify hides no other campaign's models."""
    with suppress(EvidenceError):
        return set(aliases_by_name(evidence.open(campaign)))
    return set(evidence.store.folders(f"{campaign}/"))
