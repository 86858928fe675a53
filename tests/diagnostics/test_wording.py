import re

import numpy as np
import pytest
from problems import make, problem

from weaksup import IdentificationWarning

KINDS = {
    "class_skew": "batch",
    "crowd": "votes",
    "label_noise": "labels",
    "label_proportions": "bags",
    "labeling_functions": "votes",
    "partial_labels": "candidates",
    "pu": "positives",
    "reject_option": "batch",
}
JARGON = re.compile(r"(?<!random )\bsamples?\b|kappa|equation|mixing|contaminat|identified|[Πκ]")


@pytest.mark.parametrize(("name", "kind"), KINDS.items())
def test_a_summary_speaks_of_the_users_kind_of_label(name, kind):
    X, y, _ = problem(name)
    found = make(name).fit(X, y).decontamination_
    assert found.diagnostics.wording.kind == kind
    assert not JARGON.search(" ".join(str(found).split()))
    assert "rows_to_check" in str(found)


def test_features_that_say_nothing_give_no_figure_as_a_finding():
    X, y, _ = problem("pu")
    with pytest.warns(IdentificationWarning, match="labelled rows apart from the unlabeled"):
        found = make("pu").fit(np.random.default_rng(0).normal(size=X.shape), y).decontamination_
    assert str(found).splitlines()[1] == "Nothing could be estimated."


def test_a_warning_points_to_the_callers_line():
    X, y, _ = problem("label_noise")
    with pytest.warns(IdentificationWarning) as caught:
        make("label_noise").fit(np.random.default_rng(0).normal(size=X.shape), y)
    assert caught[0].filename == __file__
