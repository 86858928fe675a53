"""Gold rows in the pipeline. They correct whatever label model was fitted, and all its counts."""

from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weaksup.estimation._gold_rows import CorrectedRows, correct_rows
from weaksup.exceptions import warn
from weaksup.intervals import MixingSampler, Uncertainty
from weaksup.label_models import Estimate, MixingEstimate
from weaksup.mixing import normalize
from weaksup.typing import Floats, Indices, Mask


@attrs.frozen(eq=False, kw_only=True)
class GoldEstimate:
    """The corrected posteriors of the caller's rows, and the tables of `Decontamination`."""

    rows: CorrectedRows
    by_sample: MixingEstimate
    by_label: MixingEstimate
    whole: MixingEstimate


def correct_estimate(
    found: Estimate, posterior: Floats, ranking: Floats, gold: Indices, confidence_level: float
) -> GoldEstimate | None:
    """Correct an estimate that did not see the gold, or warn that the gold is no sample of rows.

    Parameters
    ----------
    found : Estimate
    posterior, ranking : ndarray of shape (n_rows, n_classes)
        The posteriors of the caller's rows that would be acted on, and those that rank them.
    gold : ndarray of int, of shape (n_rows,)
    confidence_level : float
    """
    scoring = found.fit.samples.scoring
    model, pools, rows = scoring.model, scoring.pools, correct_rows(found, posterior, ranking, gold)
    if rows.corrected.doubt:
        warn(rows.corrected.doubt)
        return None

    def count(
        names: NDArray[Any],
        cells: Any,
        *,
        zeros: Mask | bool = False,
        weak: MixingSampler | None = None,
        as_one: bool = False,
    ) -> MixingEstimate:
        sampler = attrs.evolve(rows.count(cells, as_one=as_one), weak=weak)
        uncertainty = Uncertainty(
            sampler=sampler,
            known=np.where(zeros, 0, np.full(sampler.counts.shape, np.nan)),
            sizes=sampler.counts.sum(axis=1),
            confidence_level=confidence_level,
            seed=scoring.seed,
        )
        return MixingEstimate(
            names=names,
            mixing=normalize(sampler.counts),
            flip_rates=sampler.flip_rates(sampler.counts.T),
            uncertainty=uncertainty,
        )

    labels = pools.label_shares(model)
    # Rows that name no label are a last cell.
    with_rest = sparse.hstack([labels, 1.0 * (np.diff(labels.indptr) == 0)[:, None]])
    weak = found.by_sample.uncertainty.sampler
    return GoldEstimate(
        rows=rows,
        by_sample=count(model.sample_names, model.membership, zeros=rows.zeros, weak=weak),
        by_label=count(pools.labels, labels),
        whole=count(np.array([*pools.labels.tolist(), None], dtype=object), with_rest, as_one=True),
    )
