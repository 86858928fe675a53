import pytest
from mixtures import draw_mixture, samples_of
from sklearn.base import clone

from weaksup.backends import KernelBackend, ROCBackend, VCBackend


@pytest.mark.parametrize(
    ("backend", "message"),
    [
        (KernelBackend(threshold="KM2"), "Did you mean 'km2'"),
        (KernelBackend(width=0), "width must be"),
        (KernelBackend(width="auto"), "width must be"),
        (KernelBackend(n_landmarks=1), "n_landmarks must be"),
        (KernelBackend(n_landmarks=50.5), "n_landmarks must be"),
        (ROCBackend(method="binomial"), "Did you mean 'binormal'"),
        (ROCBackend(delta=0), "delta must be a number between 0 and 1"),
        (ROCBackend(conservative="no"), "conservative must be True or False"),
        (VCBackend(sets="cell"), "Did you mean 'cells'"),
        (VCBackend(constants="loose"), "Unknown constants"),
        (VCBackend(delta=1), "delta must be a number between 0 and 1"),
        (VCBackend(delta="1/n"), "'auto'"),
    ],
)
def test_a_wrong_option_is_refused_at_use(backend, message):
    backend, samples = clone(backend), samples_of(draw_mixture([0.5], 50))
    with pytest.raises(ValueError, match=message):
        backend.estimate_nu(samples)
