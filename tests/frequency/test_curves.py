import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lmoments3 import distr
from scipy import stats

import floodxai
from floodxai.frequency.curves import Curve
from floodxai.frequency.distributions import DISTRIBUTIONS, GEV

PERIODS = np.array([2.0, 10, 100, 1000])


def record(seed, years=40, shape=-0.15):
    return stats.genextreme.rvs(shape, 100, 25, years, random_state=np.random.default_rng(seed))


@pytest.mark.parametrize(("name", "peer"), [("gev", "gev"), ("glo", "glo"), ("gumbel", "gum")])
@pytest.mark.parametrize("shape", [-0.4, 0, 0.25])
def test_fits_equal_those_of_lmoments3(name, peer, shape):
    peaks, peer = record(1, shape=shape), getattr(distr, peer)
    expected = peer.ppf(1 - 1 / PERIODS, **peer.lmom_fit(peaks))
    assert Curve.fit(peaks, DISTRIBUTIONS[name]).discharge(PERIODS) == pytest.approx(expected, 1e-4)


@pytest.mark.parametrize("shape", [-0.4, 0.3])
def test_log_pearson_equals_scipys_and_flowfreqs(shape):
    from flowfreq.bulletin17c import MethodOfMoments

    peaks = record(2, shape=shape)
    logs, ours = np.log10(peaks), Curve.fit(peaks, DISTRIBUTIONS["lp3"]).discharge(PERIODS)
    law = stats.pearson3(stats.skew(logs, bias=False), logs.mean(), logs.std(ddof=1))
    assert ours == pytest.approx(10 ** law.ppf(1 - 1 / PERIODS))
    (peer := MethodOfMoments(peaks)).run_analysis()
    assert ours == pytest.approx(peer.compute_quantiles(1 / PERIODS)["flow_cfs"].to_numpy(), 0.02)


@given(
    st.sampled_from(list(DISTRIBUTIONS)), st.integers(0, 999), st.integers(5, 40), st.integers(0, 4)
)
def test_a_curve_rises_inside_its_interval_and_inverts(name, seed, years, dry):
    curve = Curve.fit(np.append(record(seed, years), np.zeros(dry)), DISTRIBUTIONS[name])
    flood, (low, high) = curve.discharge(PERIODS), curve.interval(PERIODS)
    assert (np.diff([low, flood, high], axis=0) >= 0).all()
    assert (np.diff([low, flood, high], axis=1) >= 0).all()
    assert curve.return_period(flood[1:3]) == pytest.approx(PERIODS[1:3], 1e-3)


@pytest.mark.parametrize("name", ["gev", "lp3"])
def test_nine_intervals_in_ten_hold_the_true_flood(name):
    law = stats.genextreme(-0.2, 100, 25) if name == "gev" else stats.pearson3(0.2, 2, 0.2)
    family, period = DISTRIBUTIONS[name], np.array([100.0])
    records = family.flow(law.rvs((1500, 25), random_state=np.random.default_rng(0)))
    low, high = np.array([Curve.fit(peaks, family).interval(period) for peaks in records]).T[0]
    truth = family.flow(law.ppf(0.99))
    assert 0.87 < ((low < truth) & (truth < high)).mean() < 0.93


# Three small floods bend the plain fits under the largest.
SKEWED = np.array([20.0, 30, 40, *np.linspace(90, 110, 26), 135])


@pytest.mark.parametrize("name", ["gev", "glo", "lp3"])
def test_no_curve_is_bounded_under_a_flood_that_occurred(name):
    family = DISTRIBUTIONS[name]
    own = family.moments(family.scaled(SKEWED))
    assert family.cdf(SKEWED[-1], family.match(own)) == 1
    curve = Curve.fit(SKEWED, family)
    assert curve.skew_raised
    assert curve.moments[:2] == own[:2]
    once_in_100_records = 1 / (1 - 0.99 ** (1 / len(SKEWED)))
    assert curve.return_period(SKEWED[-1:]) == pytest.approx(once_in_100_records, 0.01)


def test_the_skew_rises_no_further_than_to_a_gumbel():
    peaks = np.array([1.0] * 14 + [*np.linspace(95, 105, 85), 420])
    gev, gumbel = (Curve.fit(peaks, DISTRIBUTIONS[name]) for name in ("gev", "gumbel"))
    assert gev.discharge(PERIODS) == pytest.approx(gumbel.discharge(PERIODS), 1e-4)


def test_dry_years_lengthen_the_wait():
    floods = record(3, 20)
    wet, dry = Curve.fit(floods, GEV), Curve.fit(np.append(floods, np.zeros(30)), GEV)
    assert dry.discharge(np.array([2.0, 100])) == pytest.approx(
        [0, wet.discharge(np.array([40]))[0]]
    )


def test_the_uk_l_moments_are_the_published_ones(shared):
    published = pd.read_csv(shared / "uk_peaks/descriptors.csv", dtype={"site": str})
    result = floodxai.flood_frequency(peaks=shared / "uk_peaks/annual_maxima.csv.gz")
    ours = result.tables["summary"].set_index("site").loc[published["site"]]
    assert ours["years"].tolist() == published["N"].tolist()
    assert ours["largest_return_period"].max() < 20_000
    ratios = ours[["l_cv", "l_skewness", "l_kurtosis"]].to_numpy()
    assert ratios == pytest.approx(published[["Lcv", "LSkew", "LKurt"]].to_numpy(), abs=0.000501)
