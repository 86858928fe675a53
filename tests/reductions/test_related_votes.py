"""`aggregate_votes` on rules and on sources that share errors, and its use on new votes."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from planted import QUICK
from planted_votes import classes, flip, majority_error, rules, with_catch_all
from scipy import sparse

from weaksup import IdentificationWarning
from weaksup.label_models import _vote_fit
from weaksup.reductions import CrowdClassifier, aggregate_votes


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def long(votes):
    item, source = np.nonzero(votes >= 0)
    return item, source, votes[item, source]


def error(result, y):
    return np.mean((result.labels != y[result.item_ids])[~result.undecided])


@pytest.mark.parametrize("names", [[0, 1, 2] * 3, [0] * 2 + [1] * 9 + [2] * 3])
def test_rules_reach_the_error_of_their_true_rates(names, rng):
    shares = np.array([0.6, 0.3, 0.1])
    y = rng.choice(3, 10_000, p=shares)
    votes = rules(y, names, rng, 0.4, 0.05)
    rate = np.where(np.arange(3) == np.array(names)[:, None], 0.4, 0.05)
    best = np.log(shares) + (votes >= 0) @ np.log(rate) + (votes < 0) @ np.log(1 - rate)
    result = aggregate_votes(votes)
    assert result.is_rule.all()
    assert np.mean(result.labels != y) < np.mean(best.argmax(axis=1) != y) + 0.01
    assert_allclose(result.class_shares, shares, atol=0.05)
    assert_array_equal(result.undecided, (votes < 0).all(axis=1))


def test_silence_is_evidence_against_rules_that_only_say_one(rng):
    y = 1 * (rng.random(4000) < 0.2)
    result = aggregate_votes(rules(y, [1] * 6, rng, 0.4, 0.03))
    assert result.classes.tolist() == [0, 1]
    assert (result.labels[result.undecided] == 0).all()
    assert result.class_shares[1] == pytest.approx(0.2, abs=0.03)


def test_many_rare_rules_are_known_for_rules_together(rng):
    y = rng.integers(2, size=1000)
    assert aggregate_votes(rules(y, [0, 1] * 150, rng, 0.008, 0.001)).is_rule.all()


def test_annotators_with_few_votes_are_not_taken_for_rules(rng):
    y = 1 * (rng.random(2000) < 0.1)
    votes = np.column_stack([flip(y, 0.1, rng) for _ in range(600)])
    result = aggregate_votes(*long(np.where(rng.random(votes.shape) < 0.005, votes, -1)))
    assert not result.is_rule.any()
    assert result.copies == []


def test_a_catch_all_keeps_its_large_class(rng):
    y = rng.choice(6, 3000, p=[0.9] + [0.02] * 5)
    length = rng.uniform(0, 2, (3000, 1))
    votes = with_catch_all(rules(y, [1, 2, 3, 4, 5] * 3, rng, 0.2 * length, 0.001 * length), 0)
    assert error(aggregate_votes(votes), y) < majority_error(votes, y) + 0.005


def test_a_narrow_rule_overrules_a_broad_one_that_fires_on_any_class(rng):
    y, length = rng.integers(3, size=3000), rng.uniform(0, 2, (3000, 1))
    narrow = rules(y, [1, 2] * 4, rng, 0.2 * length, 0.005)
    votes = np.hstack([rules(y, [0], rng, 0.9, 0.6), narrow])
    assert error(aggregate_votes(votes), y) < majority_error(votes, y) - 0.05


def test_a_rare_rule_that_is_never_wrong_overrules_poor_annotators(rng):
    y = 1 * (rng.random(4000) < 0.3)
    votes = np.column_stack([*(flip(y, 0.3, rng) for _ in range(4)), rules(y, [1], rng, 0.15, 0)])
    result = aggregate_votes(votes)
    assert result.is_rule.tolist() == [False] * 4 + [True]
    assert result.labels[votes[:, 4] == 1].mean() > 0.9


def test_an_annotator_who_always_says_one_thing_gets_no_say(rng):
    y = rng.integers(2, size=4000)
    votes = np.column_stack([flip(y, 0.2, rng) for _ in range(3)])
    spam = np.where(rng.random(4000) < 0.3, 1, -1)
    with_spam, without = aggregate_votes(np.column_stack([votes, spam])), aggregate_votes(votes)
    assert np.abs(with_spam.posterior - without.posterior).mean() < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_class_is_not_swollen_by_poor_annotators(seed):
    rng = np.random.default_rng(seed)
    y = 1 * (rng.random(20_000) < 0.04)
    result = aggregate_votes(np.column_stack([flip(y, r, rng) for r in np.linspace(0.2, 0.4, 6)]))
    assert result.class_shares[1] == pytest.approx(0.04, abs=0.02)
    low, high = result.class_shares_interval
    assert low[1] < y.mean() < high[1]


def judges(y, rng, n_prompts, changed, n_good=3):
    poor = flip(y, 0.35, rng)
    good = {f"good {k}": flip(y, 0.15, rng) for k in range(n_good)}
    return pd.DataFrame(good | {f"prompt {k}": flip(poor, changed, rng) for k in range(n_prompts)})


@pytest.mark.parametrize(
    ("n_classes", "n_prompts", "changed", "n_good", "turnout"),
    [(2, 2, 0, 3, 1), (2, 3, 0.05, 3, 1), (2, 3, 0.03, 2, 1), (4, 6, 0.1, 3, 1), (3, 3, 0, 4, 0.6)],
)
def test_one_model_under_several_prompts_counts_once_and_is_named(
    n_classes, n_prompts, changed, n_good, turnout, rng
):
    y = rng.integers(n_classes, size=3000)
    votes = judges(y, rng, n_prompts, changed, n_good)
    votes = votes.where(rng.random(votes.shape) < turnout, -1)
    result, once = aggregate_votes(votes), aggregate_votes(votes.iloc[:, : n_good + 1])
    assert result.copies == [[f"prompt {k}" for k in range(n_prompts)]]
    assert "'prompt 0', 'prompt 1'" in repr(result)
    assert error(result, y) < error(once, y) + 0.015
    assert result.posterior.max(axis=1).mean() == pytest.approx(1 - error(result, y), abs=0.04)


def test_two_groups_of_copies_are_told_apart(rng):
    y = rng.integers(2, size=3000)
    votes = np.hstack([judges(y, rng, 3, 0.02), judges(y, rng, 2, 0.02, n_good=0)])
    assert aggregate_votes(votes).copies == [[3, 4, 5], [6, 7]]


@pytest.mark.parametrize("rates", [[0.03] * 5, [0.02, 0.02, 0.3, 0.3, 0.3], [0.05, 0.05, 0.45]])
def test_annotators_who_agree_because_they_are_good_are_no_copies(rates, rng):
    y = rng.integers(2, size=3000)
    assert aggregate_votes(np.column_stack([flip(y, r, rng) for r in rates])).copies == []


@pytest.mark.parametrize("n_items", [100, 2000])
def test_annotators_who_never_differ_have_been_compared(n_items, rng):
    y = rng.integers(3, size=n_items)
    result = aggregate_votes(np.column_stack([y, y, y]))
    assert (result.doubt, result.copies) == (None, [])
    assert_array_equal(result.labels, y)
    assert result.accuracy.min() > 0.9


def test_the_crowd_classifier_counts_copies_once_too(rng):
    X, y = classes([0.5, 0.5], 2000, rng, gap=1)
    found = CrowdClassifier(**QUICK).fit(X, judges(y, rng, 3, 0.02))
    assert found.copies_ == [["prompt 0", "prompt 1", "prompt 2"]]
    assert np.mean(found.posterior_.argmax(axis=1) == y) > 0.92


def tables(rng, n_rows=2000):
    y = rng.integers(2, size=n_rows)
    people, ruled = judges(y, rng, 2, 0.02).to_numpy(), rules(y, [0, 1] * 3, rng)
    return y, {"annotators": people, "rules": ruled, "both": np.hstack([people, ruled[:, :1]])}


@pytest.mark.parametrize("kind", ["annotators", "rules", "both"])
def test_a_fit_judges_new_votes_as_it_judged_its_own(kind, rng):
    votes = tables(rng)[1][kind]
    fitted = pickle.loads(pickle.dumps(aggregate_votes(votes)))
    again = fitted.apply(votes)
    # The fit's own items were judged by rates that left them out.
    assert_allclose(again.posterior, fitted.posterior, atol=0.02)
    assert_allclose(fitted.apply(votes[7:8]).posterior, again.posterior[7:8])
    from_long = fitted.apply(*long(votes[:50]))
    assert_allclose(from_long.posterior, again.posterior[from_long.item_ids])
    assert fitted.apply(np.full_like(votes[:1], -1)).undecided.tolist() == [True]


def test_new_columns_are_matched_by_name_and_new_annotators_are_typical(rng):
    frame = judges(rng.integers(2, size=1000), rng, 0, 0)
    fitted = aggregate_votes(frame)
    expected = fitted.apply(frame).posterior
    assert_allclose(fitted.apply(frame.iloc[:, ::-1]).posterior, expected)
    assert_allclose(fitted.apply(frame.to_numpy()).posterior, expected)
    new = fitted.apply(["x", "y"], ["good 0", "newcomer"], [1, 1])
    assert_allclose(new.posterior[:, 1], 0.85, atol=0.05)


def test_a_rule_that_was_idle_in_the_fit_is_trusted_as_any_new_rule(rng):
    votes = np.column_stack([tables(rng)[1]["rules"], np.full(2000, -1)])
    new = aggregate_votes(votes).apply([[-1] * 6 + [0], [-1] * 6 + [1]])
    assert new.labels.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ([[[0, 1]]], "the 3 columns of the fit"),
        ([pd.DataFrame({"good 0": [0], "good 1": [0], "other": [0]})], "the 3 columns"),
        ([[[0, 1, 2]]], "votes hold 2, but the fit has only 0, 1"),
        ([[0], [0], [1]], "None of the annotators"),
        ([[0, 1, 1]], "or else the three columns"),
    ],
)
def test_new_votes_that_do_not_match_are_explained(new, message, rng):
    fitted = aggregate_votes(judges(rng.integers(2, size=300), rng, 0, 0))
    with pytest.raises(ValueError, match=message):
        fitted.apply(*new)


def test_wide_long_and_sparse_tables_give_the_same_result(rng):
    y, votes = tables(rng, 20_000)
    votes, gold = votes["both"], dict(enumerate(y[:20].tolist()))
    wide, column = aggregate_votes(votes, gold=gold), np.where(np.arange(len(y)) < 20, y, -1)
    shuffled = rng.permutation(np.array(long(votes)), axis=1)
    assert_array_equal(aggregate_votes(*shuffled, gold=gold).posterior, wide.posterior)
    assert_array_equal(aggregate_votes(votes, gold=column).posterior, wide.posterior)
    stored = aggregate_votes(sparse.csc_array(votes + 1))
    assert_array_equal(stored.posterior, aggregate_votes(votes).posterior)


def test_stated_shares_hold_for_annotators_and_rules(rng):
    for votes in tables(rng)[1].values():
        result = aggregate_votes(votes, class_shares=[0.45, 0.55])
        assert_allclose(result.posterior.mean(axis=0), [0.45, 0.55], atol=0.002)
        assert_allclose(result.apply(votes).class_shares, [0.45, 0.55], atol=0.005)


def test_busy_annotators_lose_nothing_by_a_fit_to_part_of_the_rows(monkeypatch, rng):
    y = 1 * (rng.random(30_000) < 0.3)
    scarce = np.where(rng.random(len(y)) < 0.005, y, -1)
    votes = np.column_stack([*(flip(y, r, rng) for r in (0.1, 0.2, 0.3, 0.4)), scarce])
    part = aggregate_votes(votes)
    monkeypatch.setattr(_vote_fit, "_ENOUGH_VOTES", 10**9)
    whole = aggregate_votes(votes)
    assert 0 < np.abs(part.posterior - whole.posterior).mean() < 0.015
    assert_allclose(part.flip_rates[4], whole.flip_rates[4], atol=0.03)


def test_gold_gives_shares_and_intervals_that_hold_where_the_votes_mislead(rng):
    held, errors = [], []
    for _ in range(40):
        y = 1 * (rng.random(1500) < 0.5)
        seen = y * (rng.random(1500) < 0.5)  # every annotator misses the same half of class 1
        votes = np.column_stack([flip(seen, 0.05, rng) for _ in range(3)])
        result = aggregate_votes(votes, gold=np.where(np.arange(1500) < 100, y, -1))
        low, high = result.class_shares_interval
        held.append(low[1] <= y.mean() <= high[1] < low[1] + 0.25)
        errors.append(result.class_shares[1] - y.mean())
    assert aggregate_votes(votes).class_shares[1] < 0.3
    assert np.mean(held) >= 0.85  # three standard errors below 0.95
    assert abs(np.mean(errors)) < 0.04


def test_a_tiny_table_of_rules_follows_its_votes():
    result = aggregate_votes([[0, -1, -1], [0, 0, -1], [-1, -1, 1], [-1, -1, 1], [-1, 0, -1]])
    assert result.labels.tolist() == [0, 0, 1, 1, 0]


def test_copies_and_one_other_annotator_cannot_judge_each_other(rng):
    with pytest.warns(IdentificationWarning, match="Counting near copies once, only two"):
        aggregate_votes(judges(rng.integers(2, size=2000), rng, 3, 0, n_good=1))


@pytest.mark.parametrize("kind", ["annotators", "rules", "both"])
@pytest.mark.parametrize("picked", ["one class", "corrections"])
def test_gold_that_was_picked_by_its_outcome_is_kept_and_misleads_no_other_item(kind, picked, rng):
    y, votes = tables(rng)
    without = aggregate_votes(votes[kind])
    rows = np.flatnonzero(y == 1 if picked == "one class" else without.labels != y)[:300]
    with pytest.warns(IdentificationWarning, match="seem to have been picked"):
        result = aggregate_votes(votes[kind], gold=dict(zip(rows.tolist(), y[rows], strict=True)))
    assert_array_equal(result.labels[rows], y[rows])
    assert_array_equal(np.delete(result.labels, rows), np.delete(without.labels, rows))
    assert_array_equal(result.class_shares, without.class_shares)
    assert_array_equal(result.flip_rates[0], without.flip_rates[0])


def test_gold_keys_that_may_be_a_frames_index_are_not_taken_for_positions(rng):
    frame = judges(rng.integers(2, size=300), rng, 0, 0).set_axis(range(1, 301))
    gold = {5: 1 - frame.loc[5].mode()[0]}
    with pytest.raises(ValueError, match=r"frame\.index\.map"):
        aggregate_votes(frame, gold=gold)
    assert aggregate_votes(frame, gold=frame.index.map(gold)).posterior[4, gold[5]] == 1


def test_a_rare_class_with_most_of_the_rules_does_not_get_most_of_the_uncovered_rows(rng):
    y = (rng.random(20_000) < 0.01).astype(int)
    votes = rules(y, np.array([1, 1, 1, 0]), rng, recall=[0.5, 0.5, 0.5, 0.1], leak=0.01)
    result = aggregate_votes(votes)
    # It has 28% of the covered rows. Its rules fire on 4%, and cannot show that most are wrong.
    assert result.class_shares[1] < 0.13
    assert result.class_shares_interval.low[1] < 0.01
