"""What was found in X before any row was scored, for the user to see."""

from typing import Any

import attrs

from weaksup.exceptions import ColumnWarning, warn
from weaksup.labels import quote
from weaksup.scoring._table.columns import kind_if_used
from weaksup.scoring._table.differences import Profile, describe_differences
from weaksup.scoring._table.origin import tells_apart
from weaksup.scoring._table.readings import ColumnReadings
from weaksup.scoring._table.table import Table
from weaksup.scoring._units import RelatedRows
from weaksup.typing import Features, Floats, Indices


@attrs.frozen(eq=False, kw_only=True)
class Findings:
    """How X was read. It holds no rows and no strings but the columns' headings.

    Attributes
    ----------
    columns : ColumnReadings
        The kind of each column, and in `columns.left_out` those that were not used.
    related_rows : RelatedRows
    differences : dict
        If there is an unlabeled batch, up to five columns in which it differs most from any blend
        of the labelled classes. Each has the share of the batch that would have to change.
    """

    columns: ColumnReadings = attrs.field(factory=ColumnReadings, repr=False)
    related_rows: RelatedRows = attrs.field(factory=RelatedRows)
    differences: dict[Any, float] = attrs.field(factory=dict)
    _profile: Profile = attrs.field(factory=Profile, repr=False)

    @property
    def remarks(self) -> list[str]:
        """Whatever of this is worth a sentence in a summary."""
        left_out = _describe(self.columns.left_out)
        remarks = [
            left_out and f"Columns left out: {left_out}.",
            str(self.related_rows) if self.related_rows.n_rows else "",
            describe_differences(self.differences),
        ]
        return [remark for remark in remarks if remark]

    def explain(self, misfit: str, X: Features = None, weight: Floats | None = None) -> str:
        """Add the columns that differ to a message about the batch, or about a further one."""
        found = self.differences if weight is None else self._profile.compare_rows(X, weight)
        return f"{misfit} {describe_differences(found)}".rstrip()


def warn_of_origins(table: Table, sample: Indices, are_left_out: bool) -> None:
    """Name the columns that record the rows' origin, if they would change the answer."""
    found = {
        each.name: each.reason
        for each in table.columns
        if each.reason and tells_apart(each, sample)
    }
    if found and are_left_out:
        first = next(each for each in table.columns if each.name in found)
        example = f"{{{quote([first.name])}: {kind_if_used(first)!r}}}"
        warn(
            f"These columns seem only to record where a row came from, and are left out: "
            f"{_describe(found)}. To use one, give its kind, as in "
            f"scorer=DefaultScorer(columns={example}).",
            ColumnWarning,
        )
    elif found:
        warn(
            f"These columns seem only to record where a row came from: {_describe(found)}. They "
            "tell the labels apart, and will decide the answer if your scorer reads them. Drop "
            "them from X.",
            ColumnWarning,
        )


def _describe(reasons: dict[Any, str]) -> str:
    return ", ".join(
        f"{quote([name])} ({why})" if why else quote([name]) for name, why in reasons.items()
    )
