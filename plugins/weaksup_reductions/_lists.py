"""What lists of suspect rows share: which rows may be in one, and what an empty one means."""

from weaksup import Decontamination
from weaksup.plugin import warn
from weaksup.typing import Mask

# A smaller share of wrong labels, or of hidden positives, is as good as none.
_NOTABLE_SHARE = 0.02


def listable(found: Decontamination) -> Mask:
    """Mark the rows that may be listed: those with weight, or none if nothing could be estimated.

    Scores that say nothing give all rows of a label one posterior, which is the arbitrary estimate.
    """
    return found.counted & (found.diagnostics.distinguishable or found.gold is not None)


def warn_of_empty_list(found: Decontamination, most: float, claim: str, ranking: str) -> None:
    """Keep an empty list from passing for "there are none", unless gold rows have measured that.

    Parameters
    ----------
    found : Decontamination
    most : float
        The high end of the interval for the share of the rows that are sought.
    claim : str
        The start of the warning, with {} for that share.
    ranking : str
        The attribute that still ranks the rows.
    """
    if found.gold is not None or most <= _NOTABLE_SHARE:
        return
    diagnostics, ranks = found.diagnostics, f"{ranking} ranks the rows"
    if not diagnostics.distinguishable:
        reason = "the scores are no better than chance"
    elif diagnostics.may_be_clean or diagnostics.overlapping:
        reason = f"the data cannot tell errors from classes that overlap. {ranks}"
    else:
        reason = f"no row is sure enough. {ranks}"
    warn(
        f"{claim.format(f'{most:.0%}')}: {reason}. To find out, check the rows that "
        "rows_to_check(100) names, and fit again with gold=."
    )
