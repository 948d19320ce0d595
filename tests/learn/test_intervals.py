import numpy as np
import pytest

from floodxai.learn.intervals import covered_share, error_bounds


def test_bounds_are_the_conformal_ranks():
    assert error_bounds(np.arange(1.0, 100), 0.9) == (5, 95)
    assert error_bounds(np.array([3.0, np.nan, -1, 2]), 0.9) == (-1, 3)


def test_small_samples_of_skewed_errors_cover_at_the_stated_rate():
    draws = np.random.default_rng(0).exponential(size=(4000, 40))
    bounds = np.array([error_bounds(row[1:]) for row in draws])
    assert covered_share(draws[:, 0], bounds) == pytest.approx(0.9, abs=0.015)
