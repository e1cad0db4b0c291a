"""What people call a campaign's models. Records keep a trial's labels for good, so names are looked up."""

from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.signing.problems import Erased


def model_names(campaign: CampaignEvidence) -> dict[str, str]:
    """By alias: a vendor's own name once its trial is revealed, and otherwise the alias itself."""
    try:
        blinds = campaign.settings().blinds if campaign.reveal else None
    except Erased:
        blinds = None
    revealed = {alias: name for name, alias in blinds.vendors.items()} if blinds else {}
    return {alias: revealed.get(alias, alias) for alias in campaign.aliases}


def aliases_by_name(campaign: CampaignEvidence) -> dict[str, str]:
    """Every way to name a model. A name that is also another's label means the model of that name."""
    names = model_names(campaign)
    return {alias: alias for alias in names} | {name: alias for alias, name in names.items()}
