import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bedside import InputError
from bedside.models.inference.planning import sample_size
from tests.models.fits import fitted


def test_matches_pmsampsize():
    binary = sample_size("binary", 24, r2=0.288, prevalence=0.174)
    assert (binary.rows, binary.events, list(binary.criteria.values())) == (662, 116, [623, 662, 221])
    assert sample_size("survival", 30, r2=0.051, rate=0.065, horizon=2, follow_up=2.07).rows == 5143
    assert sample_size("continuous", 25, r2=0.2, mean=1.9, sd=0.6).rows == 918


def test_nagelkerke_is_a_share_of_the_largest_r2():
    # With half of the patients having the outcome, the largest Cox–Snell R² is 3/4.
    assert sample_size("binary", 10, nagelkerke=0.4, prevalence=0.5).r2 == pytest.approx(0.3)
    assert sample_size("binary", 10, prevalence=0.5).r2 == pytest.approx(0.1125, abs=6e-4)
    assert sample_size("binary", 10, prevalence=0.0001).r2 > 0


def test_a_c_statistic_gives_the_r2_of_a_simulation():
    rng = np.random.default_rng(0)
    y = np.arange(200_000) < 34_800
    score = rng.normal(size=len(y)) + y * 1.7345663  # √2·Φ⁻¹(0.89)
    gain = fitted("binomial", score[:, None], y).derivatives().loglik - len(y) * np.log(
        0.174**0.174 * 0.826**0.826
    )
    plan = sample_size("binary", 24, c_statistic=0.89, prevalence=0.174)
    assert plan.r2 == pytest.approx(1 - np.exp(-2 * gain / len(y)), abs=0.003)


@given(st.integers(1, 500), st.floats(0.02, 0.95))
def test_the_linear_search_agrees_with_counting_up(p, r2):
    n = np.arange(p + 2, 400_000)
    shrinkage = 1 + (p - 2) / (n * np.log(1 - (r2 * (n - p - 1) + p) / (n - 1)))
    assert next(iter(sample_size("continuous", p, r2=r2).criteria.values())) == n[shrinkage >= 0.9][0]


@pytest.mark.parametrize(
    ("kind", "options", "words"),
    [
        ("count", {}, "Choose from"),
        ("binary", {}, "needs prevalence"),
        ("binary", {"prevalence": 17}, "not a percentage"),
        ("binary", {"prevalence": float("nan")}, "between 0 and 1"),
        ("binary", {"prevalence": 0.1, "r2": 0.6}, "Nagelkerke"),
        ("binary", {"prevalence": 0.1, "r2": 0.1, "c_statistic": 0.7}, "only one"),
        ("binary", {"prevalence": 0.1, "sd": 2}, "does not apply"),
        ("survival", {"rate": 6.5, "follow_up": 2}, "same unit"),
        ("continuous", {"mean": 2}, "both"),
    ],
)
def test_refusals(kind, options, words):
    with pytest.raises(InputError, match=words):
        sample_size(kind, 10, **options)
