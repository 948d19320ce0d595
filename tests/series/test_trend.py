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


@given(st.integers(0, 999))
def test_the_regional_slope_and_sign_match_all_pairs(seed):
    random = np.random.default_rng(seed)
    values = np.where(random.random((4, 20)) < 0.2, np.nan, random.normal(size=(4, 20)))
    years = random.choice(60, 20, replace=False)
    trend = floodxai.regional_kendall(values, years, permutations=9)
    later = years[:, None] > years
    slopes = (values[:, :, None] - values[:, None])[:, later] / (years[:, None] - years)[later]
    assert trend.slope == pytest.approx(np.nanmedian(slopes))
    theirs = pymannkendall.regional_test(values[:, years.argsort()].T)
    assert np.sign(trend.z) == np.sign(theirs.s)


def test_copies_of_one_gauge_are_no_more_evidence_than_the_gauge():
    values = np.random.default_rng(1).normal(size=20) + np.arange(20) / 20
    one, copies = (floodxai.regional_kendall([values] * count) for count in (1, 30))
    assert one == pytest.approx(copies)


def test_one_gauge_gets_about_kendalls_p():
    series = np.random.default_rng(2).normal(size=(30, 20)) + np.arange(20) / 15
    ours = [floodxai.regional_kendall([values]).p for values in series]
    exact = [stats.kendalltau(range(20), values).pvalue for values in series]
    assert np.abs(np.subtract(ours, exact)).mean() < 0.03


def test_the_regional_test_holds_its_level_with_staggered_records_and_shared_floods():
    random, alarms = np.random.default_rng(0), 0
    for seed in range(500):
        values = random.normal(size=40) + random.normal(np.arange(8)[:, None], 0.5, (8, 40))
        values[np.arange(40) < 4 * np.arange(8)[:, None]] = np.nan
        alarms += floodxai.regional_kendall(values, seed=seed, permutations=99).p <= 0.05
    assert 12 <= alarms <= 38


def test_sites_with_one_value_each_give_no_regional_test():
    assert np.isnan(floodxai.regional_kendall(np.where(np.eye(30), 1, np.nan))).all()
