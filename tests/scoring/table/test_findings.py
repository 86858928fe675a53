"""Real tables through every reduction: what is learnt, what is reported and what is kept."""

import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from problems import SUPERVISED, accuracy, make, problem

from weaksup import IdentificationWarning, estimate_proportion
from weaksup.reductions import ClassSkewClassifier, RejectOptionClassifier
from weaksup.scoring import DefaultScorer

FILLER = [f"filler{first}{second}" for first in "abcdefgh" for second in "abcdefgh"]


def notes(truth, rng):
    telling = np.array(["zebra", "quokka", "narwhal"])[truth]
    return [" ".join([word, *rng.choice(FILLER, 4)]) for word in telling]


@pytest.mark.filterwarnings("ignore:The views seem to share")
@pytest.mark.parametrize("name", SUPERVISED)
def test_every_reduction_learns_from_text_and_keeps_none_of_it(name):
    _, y, truth = problem(name)
    rng = np.random.default_rng(1)
    frame = pl.DataFrame(
        {
            "email": [f"someone{k}@example.com" for k in rng.permutation(len(truth))],
            "subject": notes(truth, rng),
            "body": notes(truth, rng),
            "town": rng.choice(["Springfield", "Shelbyville"], len(truth)),
        }
    )
    fitted = make(name, scorer=DefaultScorer(n_trees=12)).fit(frame, y, groups=frame["email"])
    stored = pickle.dumps(fitted)
    assert accuracy(name, pickle.loads(stored), frame, truth) > 0.9
    for string in ("someone", "zebra", "filler", "Springfield"):
        assert string.encode() not in stored
        assert string.encode("utf-32-le") not in stored


@pytest.mark.parametrize("backend", ["class_probability", "roc", "kernel", "vc"])
def test_every_backend_reads_text_and_its_result_keeps_none(backend):
    rng = np.random.default_rng(0)
    mixture, component = notes(np.arange(1500) % 2, rng), notes(np.zeros(1500, dtype=int), rng)
    found = estimate_proportion(mixture, component, backend=backend, random_state=0)
    # The VC estimate is an upper bound, with a penalty of about 0.2 at this size.
    assert found.kappa == pytest.approx(0.5, abs=0.25 if backend == "vc" else 0.07)
    stored = pickle.dumps(found)
    assert b"zebra" not in stored
    assert str(pickle.loads(stored)) == str(found)


def draw(truth, rng, **changes):
    n_rows = len(truth)
    columns = {
        "signal": rng.normal(4 * truth),
        "age": rng.normal(40, 10, n_rows),
        "town": rng.choice(["north", "south"], n_rows),
        "note": notes(np.zeros_like(truth), rng),
    }
    return pd.DataFrame(columns | changes)


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"age": np.linspace(30, 80, 500)},
        {"age": np.nan},
        {"town": "east"},
        {"note": [f"autre langue {word}" for word in np.resize(FILLER, 500)]},
    ],
)
def test_the_columns_in_which_a_batch_differs_are_named_and_its_class_shares_are_not(change):
    rng, truth = np.random.default_rng(0), np.arange(800) % 2
    X = pd.concat([draw(truth, rng), draw((np.arange(500) % 10 > 0) * 1, rng, **change)])
    fitted = make("class_skew", scorer=DefaultScorer(estimators=["forest"], n_trees=12))
    with warnings.catch_warnings(action="ignore", category=IdentificationWarning):
        fitted.fit(X, np.r_[truth, [-1] * 500])
    assert [*fitted.decontamination_.diagnostics.findings.differences] == [*change]


def test_a_summary_says_what_sets_an_unseen_class_apart():
    rng, truth = np.random.default_rng(0), np.arange(400) % 2
    X = pd.concat([draw(truth, rng), draw(truth, rng, town=["east", "north"] * 200)])
    fitted = RejectOptionClassifier(random_state=0).fit(X, np.r_[truth, [-1] * 400])
    assert "in the columns 'town' (5" in str(fitted.decontamination_.diagnostics)


def test_the_warning_about_a_later_batch_names_its_columns():
    rng, truth = np.random.default_rng(0), np.arange(800) % 2
    fitted = ClassSkewClassifier(random_state=0).fit(draw(truth, rng), truth)
    with pytest.warns(IdentificationWarning, match="differ most .* 'signal'"):
        fitted.estimate_shares(draw(truth, rng, signal=rng.normal(2, 0.2, 800)))
