import pytest

from weaksup.datasets import make_contaminated


@pytest.mark.parametrize(
    ("mixing", "n_rows", "message"),
    [
        ([0.5, 0.5], 10, "a row of class shares for each sample"),
        ([[1, 0], [0, 1]], [1, 2, 3], "n_rows must be one number or 2"),
    ],
)
def test_wrong_shapes_are_explained(mixing, n_rows, message):
    with pytest.raises(ValueError, match=message):
        make_contaminated(mixing, n_rows)
