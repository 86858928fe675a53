"""The table for the person who writes the rules."""

from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from weaksup import ContaminationModel, Decontamination
from weaksup.plugin import VoteModel, normalize
from weaksup.typing import Floats


class RuleTable(dict[str, NDArray[Any]]):
    """A dict of columns that prints as a table. `pandas.DataFrame(table)` makes it a frame.

    It has a row for each rule and each label that the rule gave, and one for a rule that gave none.

    ==================================  ===========================================================
    rule, label                         the rule's name or position, and what it said
    coverage                            the share of all rows on which it said so
    overlap, conflicts                  the share of all rows on which it did, and another rule
                                        voted too; or another rule gave another label
    precision                           the estimated share of those votes that are right
    precision_low, precision_high       its interval
    copies                              the other rules that are near copies of this one
    ==================================  ===========================================================
    """

    def __repr__(self) -> str:
        columns = [[name, *map(_cell, values)] for name, values in self.items()]
        padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in columns]
        return "\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True))


@attrs.frozen(eq=False, kw_only=True)
class RuleModel(VoteModel):
    """A model of votes that also keeps what the table needs, since a classifier keeps no votes.

    Attributes
    ----------
    rule_ids : ndarray of shape (n_rules,)
    activity : ndarray of shape (3, n_pairs)
        The coverage, overlap and conflicts of each (rule, label) pair.
    """

    rule_ids: NDArray[Any]
    activity: Floats | None = None

    def finish(self, model: ContaminationModel, proba: Floats) -> Self:
        assert self.fitted is not None  # for the type checker: an update has seen to it
        label, weight = self.fitted.sources.label, normalize(model.sample_weight)
        votes = model.membership[:, : len(label)]
        row, sample = votes.tocoo().coords
        key = row.astype(np.intp) * len(model.classes) + label[sample]
        cell = np.unique(key, return_inverse=True)[1]
        cast, alike = votes.sum(axis=1), np.bincount(cell, votes.data)[cell]
        # A rule's labels for one row add up to one vote, so anything more is another rule's.
        overlap = (weight * (cast > 1 + 1e-9)) @ votes
        against = votes.data * weight[row] * (cast[row] - alike > 1e-9)
        activity = [weight @ votes, overlap, np.bincount(sample, against, len(label))]
        return attrs.evolve(self, activity=np.array(activity))


def tabulate(found: Decontamination) -> RuleTable:
    """Return the table of a decontamination whose label model is a `RuleModel`."""
    model: Any = found.label_model
    sources, ids = model.fitted.sources, model.rule_ids
    cells = np.arange(len(sources.label)), sources.label
    precision = np.array([each[cells] for each in (found.mixing, *found.mixing_interval)])
    precision[:, model.activity[0] == 0] = np.nan
    idle = np.setdiff1d(np.arange(len(ids)), sources.source)
    rule = np.append(sources.source, idle)
    order = np.argsort(rule, kind="stable")
    copies = np.fromiter(([] for _ in ids), dtype=object)
    for group in sources.copies:
        for each in group:
            copies[each] = ids[group[group != each]].tolist()
    label = found.classes[sources.label]
    if len(idle):
        label = np.append(label.astype(object), np.full(len(idle), None))
    figures = np.vstack(
        [
            np.pad(model.activity, [(0, 0), (0, len(idle))]),
            np.pad(precision, [(0, 0), (0, len(idle))], constant_values=np.nan),
        ]
    )
    names = ["coverage", "overlap", "conflicts", "precision", "precision_low", "precision_high"]
    columns = {"rule": ids[rule], "label": label} | dict(zip(names, figures, strict=True))
    table = RuleTable({name: values[order] for name, values in columns.items()})
    table["copies"] = copies[rule[order]]
    return table


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return f"{value:.3f}" if isinstance(value, float) else str(value)
