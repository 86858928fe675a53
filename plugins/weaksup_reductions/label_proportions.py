"""Label proportions: each bag of rows is a sample whose row of Π is known."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from weaksup import ContaminationModel, Reduction
from weaksup.plugin import (
    Bags,
    as_array,
    as_rows,
    check_weights,
    encode_complete,
    match_labels,
    normalize,
    warn,
)
from weaksup.typing import CriterionLike, Features, Floats, Seed
from weaksup_reductions._class_columns import read_class_columns

# A share that was written with two decimals is off by up to this.
_ROUNDING = 0.005
# However many shares were rounded, their errors mostly cancel.
_MOST_ROUNDING = 0.1


class LabelProportionsClassifier(Reduction):
    """Learn the class of a row from bags of rows, of which only the class shares are known.

    Call `fit(X, shares, groups=bag)`. `shares` is a table of rows by classes, in which each row
    carries its bag's shares. A frame's columns name the classes. `groups` names each row's bag, and
    without it, rows with equal shares are one bag. Each class must look the same in every bag.

    Parameters
    ----------
    criterion, scorer, cv, confidence_level, n_jobs, random_state, verbose
        As for `weaksup.MinmaxClassifier`, whose fitted attributes this has too. There is no
        `backend`, as no share is left to estimate. `mixing_` holds the distinct rows of `shares`.

    Examples
    --------
    >>> from weaksup.datasets import make_contaminated
    >>> shares = [[0.8, 0.2], [0.5, 0.5], [0.3, 0.7]]
    >>> X = np.vstack(make_contaminated(shares, 500, random_state=0))
    >>> bag = np.repeat([0, 1, 2], 500)
    >>> classifier = LabelProportionsClassifier(random_state=0)
    >>> classifier.fit(X, np.array(shares)[bag], groups=bag).predict(3 * np.eye(2, 5))
    array([0, 1])
    """

    def __init__(
        self,
        *,
        criterion: CriterionLike = "minmax",
        scorer: Any = None,
        cv: Any = None,
        confidence_level: float = 0.95,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.criterion = criterion
        self.scorer = scorer
        self.cv = cv
        self.confidence_level = confidence_level
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def reduce(self, X: Features, y: Any) -> ContaminationModel:
        classes, shares = _read_shares(y)
        # Rounding error must not part the rows of a bag.
        mixing, sample = np.unique(shares.round(12), axis=0, return_inverse=True)
        if len(mixing) == 1:
            raise ValueError(
                "All bags have the same shares, or one class, so nothing tells the classes apart."
            )
        return ContaminationModel(
            X=X, sample=sample, mixing=mixing, classes=classes, label_model=Bags()
        )

    def score(self, X: Features, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy on the true classes, estimated from the shares of other bags.

        A row's chance of each prediction is linear in its bag's shares, with the confusion matrix
        for coefficients. Least squares finds those, so the estimate does not rest on the fit.
        """
        predicted, (labels, shares) = self.predict(X), _read_shares(y)
        if len(shares) != len(predicted):
            raise ValueError(f"X has {len(predicted)} rows, but y has {len(shares)}.")
        weight = check_weights(sample_weight, shares)
        is_label = match_labels(self.classes_, labels)[np.searchsorted(self.classes_, predicted)]
        root, class_shares = np.sqrt(weight)[:, None], normalize(weight @ shares)
        confusion, _, rank, _ = np.linalg.lstsq(root * shares, root * is_label, rcond=1e-6)
        if rank < np.count_nonzero(class_shares):
            warn("These bags' shares cannot tell the classes apart, so the accuracy is unknown.")
            return np.nan
        return float(np.clip(class_shares @ np.diag(confusion), 0, 1))


def _read_shares(y: Any) -> tuple[NDArray[Any], Floats]:
    """Return the sorted classes, and each row's shares of them. A bare label is a pure bag's."""
    table = (
        None if y is None else as_array(y.toarray() if hasattr(y, "toarray") else as_rows(y, "y"))
    )
    if table is None or table.ndim != 2 or table.shape[1] == 1:
        return _read_labels(y, table)
    classes, order = read_class_columns(y, table.shape[1])
    try:
        shares = table.astype(float)[:, order]
    except (TypeError, ValueError) as error:
        raise ValueError("y must hold only numbers: a column of shares for each class.") from error
    if len(bad := np.flatnonzero(~(shares >= -1e-12).all(axis=1))):
        raise ValueError(f"y has a missing or negative share in row {bad[0]}.")
    total, slack = shares.sum(axis=1), min(_ROUNDING * len(classes), _MOST_ROUNDING)
    if len(bad := np.flatnonzero(np.abs(total - 1) > slack + 1e-9)):
        raise ValueError(
            f"The shares in row {bad[0]} of y sum to {total[bad[0]]:.4g}. They must sum to 1, as "
            "each row of a bag has one class. Divide counts or percentages by their total."
        )
    return classes, normalize(shares.clip(0))


def _read_labels(y: Any, column: NDArray[Any] | None) -> tuple[NDArray[Any], Floats]:
    if column is not None and column.dtype.kind == "f" and ((column > 0) & (column < 1)).any():
        raise ValueError(
            "Unknown label type: y holds continuous values in one column, but needs a column of "
            "shares for each class. For two classes, pass np.column_stack([1 - y, y])."
        )
    classes, codes = encode_complete(y)
    return classes, np.eye(len(classes))[codes]
