from xml.etree import ElementTree

import numpy as np
import pytest
from mixtures import Unfittable
from planted import BINARY, QUICK, cyclic, nan, planted_model

from weaksup import IdentificationWarning, decontaminate, estimate_proportion
from weaksup._utils.summary import display_names, matrix_table, with_interval
from weaksup.datasets import make_contaminated


def words(result):
    return " ".join(str(result).split())


def cells(result):
    """Return the rows of the first HTML table, as a browser would show them."""
    table = ElementTree.fromstring(result._repr_html_()).find("table")
    return [[cell.text for cell in row] for row in table]


def test_a_proportion_gives_each_share_with_its_interval():
    samples = make_contaminated([[0.5, 0.2, 0.3], [0, 1, 0], [0, 0, 1]], random_state=0)
    result = estimate_proportion(*samples, confidence_level=0.9, **QUICK)
    low, high = result.nu_interval
    second = f"{result.nu[1]:.3f} ({low[1]:.3f}, {high[1]:.3f})"
    assert cells(result)[-1] == ["component 2", second]
    for part in (second, "90% intervals", f"<= {result.upper_bound:.3f}", "does level off"):
        assert part in words(result)
    assert str(result).isascii()


def test_a_proportion_says_what_is_in_doubt():
    overlapping = make_contaminated([[0.7, 0.3], [0, 1]], separation=0.7, random_state=0)
    assert "kappa may be lower" in words(estimate_proportion(*overlapping, **QUICK))
    with pytest.warns(IdentificationWarning):
        equal = estimate_proportion(*make_contaminated([[0, 1], [0, 1]], random_state=0), **QUICK)
    assert "could be anything" in words(equal)


def test_repr_scores_nothing():
    samples = make_contaminated([[0.7, 0.3], [0, 1]], 100, random_state=0)
    result = estimate_proportion(*samples, backend="kernel", scorer=Unfittable(), random_state=0)
    assert repr(result).startswith("Proportion(kappa=")
    assert "Backend" not in repr(result)
    with pytest.raises(RuntimeError, match="was fitted"):
        str(result)


def test_html_shows_names_as_text_and_known_entries_bare():
    names = ["<b>", "R&D $5-$10"]
    model = planted_model(
        [[1, 0], [0, 1], [0.4, 0.6]],
        mixing=[[1, 0], [0, 1], [nan, nan]],
        classes=names,
        sample_names=[*names, None],
    )
    result = decontaminate(model, **QUICK)
    heading, first, _, batch = cells(result)
    assert heading[1:] == names
    assert first == ["<b>", "1.000", "0.000"]
    low, high = result.mixing_interval
    assert batch[:2] == ["unlabeled", with_interval(result.mixing[2, 0], low[2, 0], high[2, 0])]


def test_a_decontamination_gives_flip_rates_and_doubts():
    result = decontaminate(planted_model(BINARY, [1000, 300]), **QUICK)
    rates = str(result).split("How often each true class")[1].splitlines()[2].split()
    assert rates[1::3] == [f"{rate:.3f}" for rate in result.flip_rates[0]]
    with pytest.warns(IdentificationWarning):
        result = decontaminate(planted_model(np.eye(2), separation=1.0), **QUICK)
    assert result.diagnostics.doubts
    for doubt in result.diagnostics.doubts:
        assert doubt in words(result)
        assert doubt in ElementTree.fromstring(result._repr_html_()).itertext()


def test_a_large_matrix_is_abridged_to_its_contamination():
    result = decontaminate(planted_model(cyclic(8, 0.25), 200, separation=6.0), **QUICK)
    _, *rows = cells(result)
    assert len(rows) == 12
    assert {(int(row[1]), int(row[0])) for row in rows[:8]} == {(k, (k + 1) % 8) for k in range(8)}


def test_names_keep_to_one_line_and_stay_distinct():
    assert display_names(["a\nb", np.int64(3), None]) == ["a\\nb", "3", "unlabeled"]
    assert display_names(["a" * 20 + "z" * 20]) == ["a" * 12 + "..." + "z" * 12]
    alike = [f"{'a' * 20}{k}{'z' * 20}" for k in range(2)]
    assert display_names(alike) == alike


def test_sets_and_pairs_are_written_by_their_members():
    names = [frozenset(np.array(["b", "a"])), (np.str_("ann"), np.int64(1))]
    assert display_names(names) == ["{a, b}", "(ann, 1)"]


def test_rounding_error_gives_no_negative_zero():
    assert with_interval(-1e-17, -1e-17, 0.1) == "0.000 (0.000, 0.100)"


def test_a_large_identity_is_one_line():
    axes = ("sample", range(6)), ("class", range(6))
    table = matrix_table("Mixing", np.eye(6), (np.eye(6), np.eye(6)), *axes)
    assert table.text() == "Mixing: no two classes are confused"
    assert ElementTree.fromstring(f"<div>{table.html()}</div>").find("table/tr") is None


def test_hundreds_of_samples_are_abridged_to_the_chief_classes_of_the_largest():
    matrix = cyclic(16, 0.25)[np.arange(300) % 16]
    matrix[299] = np.eye(16)[3]
    axes = ("sample", [f"set {k}" for k in range(300)]), ("class", range(16))
    table = matrix_table("Mixing", matrix, (matrix, matrix), *axes, sizes=np.arange(300.0))
    assert "largest 12 of 300" in table.caption
    assert len(table.rows) == 13
    assert table.rows[1] == ["set 288", "0", "0.750", "1", "0.250"]
    assert table.rows[-1] == ["set 299", "3", "1.000", "", ""]
