import numpy as np
import pandas as pd
import pymannkendall
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import floodxai
from floodxai import InputError
from floodxai.series.trend import mann_kendall


@pytest.mark.filterwarnings("ignore:invalid value")
@given(st.integers(10, 80), st.integers(0, 999), st.integers(1, 8), st.booleans())
def test_statistics_match_pymannkendall_and_scipy(count, seed, memory, tied):
    values = np.convolve(np.random.default_rng(seed).normal(size=count), np.ones(memory), "same")
    values = values.round() if tied else values
    ours, theirs = (
        mann_kendall(values, as_published=True),
        pymannkendall.hamed_rao_modification_test(values),
    )
    np.testing.assert_allclose(ours, (theirs.slope, theirs.z, theirs.p), atol=1e-9)
    assert ours.slope == pytest.approx(stats.theilslopes(values).slope)


def test_missing_years_keep_their_place():
    years = np.arange(1950, 1990)
    values = np.where((years > 1960) & (years < 1975), np.nan, 0.5 * years)
    assert mann_kendall(values, years, as_published=True).slope == 0.5


@given(st.integers(0, 999))
def test_years_may_come_in_any_order(seed):
    random = np.random.default_rng(seed)
    years, values = random.choice(80, 30, replace=False), random.normal(size=30)
    order = years.argsort()
    assert floodxai.mann_kendall(values, years) == mann_kendall(values[order], years[order])
    expected = stats.theilslopes(values, years).slope
    assert floodxai.sens_slope(values, years) == pytest.approx(expected)


@pytest.mark.parametrize("years", [[1, 1, 2], [1, 2], pd.date_range("2000", periods=3)])
def test_years_that_do_not_fit_are_refused(years):
    with pytest.raises(InputError, match="a different number"):
        floodxai.sens_slope([1, 2, 3], years)
