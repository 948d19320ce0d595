import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import floodxai

MELT, RAIN = stats.gumbel_r(100, 12), stats.gumbel_r(130, 45)


def events(years, seed=0):
    """Simulated: snowmelt in three years of four, and otherwise larger floods from rain."""
    generator = np.random.default_rng(seed)
    is_rain = np.arange(years) % 4 == 0
    peaks = np.where(is_rain, RAIN.rvs(years, generator), MELT.rvs(years, generator))
    return pd.DataFrame(
        {
            "site": "a",
            "date": [f"{2020 - age}-05-01" for age in range(years)],
            "observed_peak": peaks,
            "mechanism": np.where(is_rain, "recent_precipitation", "snowmelt"),
        }
    )


def study(floods, events):
    return floodxai.flood_frequency(peaks=floods, peak_column="observed_peak", events=events)


def test_rare_rain_floods_outgrow_ordinary_snowmelt():
    result = study(floods := events(800), floods)
    site = result.tables["summary"].iloc[0]
    assert (site["usual_mechanism"], site["design_mechanism"]) == (
        "snowmelt",
        "recent_precipitation",
    )
    assert (
        "is recent precipitation, whereas ordinary years have mostly snowmelt (75%"
        in result.finding
    )
    truth = optimize.brentq(lambda q: 0.75 * MELT.sf(q) + 0.25 * RAIN.sf(q) - 0.01, 100, 900)
    assert site["mixture_discharge"] == pytest.approx(truth, rel=0.1)
    curves = result.tables["mechanisms"].query("return_period == 100").set_index("mechanism")
    assert curves.at["snowmelt", "discharge"] == pytest.approx(MELT.isf(0.01 / 0.75), rel=0.1)
    assert curves["share"].drop("mixture").sum() == pytest.approx(1)


@pytest.mark.parametrize("bounded", [False, True])
def test_one_mechanism_gives_the_single_curve(bounded):
    floods = events(40).assign(mechanism="snowmelt")
    if bounded:
        floods["observed_peak"] = [20, 30, 40, *np.linspace(90, 110, 36), 135]
    site = study(floods, floods).tables["summary"].iloc[0]
    assert site["mixture_discharge"] == pytest.approx(site["design_discharge"])
    assert not site["mechanism_differs"]


def test_events_in_another_unit_or_with_smaller_floods_give_the_same_curves():
    floods = events(40)
    smaller = floods.assign(
        date=floods["date"].str[:4] + "-09-01", observed_peak=20, mechanism="other"
    )
    runoff = pd.concat([floods, smaller]).eval("observed_peak = observed_peak / 7")
    expected = study(floods, floods).tables["mechanisms"]
    pd.testing.assert_frame_equal(study(floods, runoff).tables["mechanisms"], expected)


def test_a_cause_that_rests_on_one_flood_is_said_to_be_unsettled():
    floods = events(20).assign(mechanism="snowmelt", observed_peak=np.linspace(80, 130, 20))
    floods.loc[5, ["mechanism", "observed_peak"]] = "recent_precipitation", 400
    result = study(floods, floods)
    assert "is recent precipitation" in result.finding
    assert "does not settle this" in result.finding
    assert len(result.figures) == 2


def test_a_cause_from_more_years_than_the_curve_says_so():
    floods = events(40)
    finding = study(floods[:8], floods).finding
    assert "from 8 years" in finding
    assert "of the 40 years in the events" in finding


def test_events_of_other_gauges_or_years_give_no_cause():
    floods = events(30)
    with pytest.raises(floodxai.InputError, match="No site of the events"):
        study(floods, floods.assign(site="b"))
    result = study(floods, floods[:9])
    assert "No cause is given for a" in result.warnings[-1]
    assert "mechanism" not in result.table
