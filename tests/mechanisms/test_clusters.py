import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import silhouette_score

import floodxai
from floodxai import InputError
from floodxai.mechanisms import model, regimes
from floodxai.mechanisms.contributions import NETWORKS_COLUMN, WHY_COLUMNS
from floodxai.mechanisms.regimes import ANTECEDENT, MECHANISMS, RECENT, SNOWMELT, UNFAMILIAR

DATA = Path(__file__).parent / "data"
STORM = [0.7, 0.2, 0, -0.1, 0, 0]
SOAKED = [0.2, 0.6, 0, -0.2, 0, 0]
THAW = [0.1, 0.2, 0.5, 0, 0.1, 0.1]


def floods_like(patterns, snowfall=100, noise=0.0):
    values = np.random.default_rng(0).normal(patterns, noise)
    return pd.DataFrame(40 * values, columns=WHY_COLUMNS).assign(snowfall=snowfall, recent_days=7)


KNOWN = model.fit(floods_like([STORM, SOAKED, THAW]), 3, 0)


def test_clusters_are_named_from_their_centroids():
    events = floods_like([THAW, STORM, SOAKED] * 30, noise=0.03)
    found = model.assign(events, model.fit(events, 3, 0))
    assert found["mechanism"].tolist() == [SNOWMELT, RECENT, ANTECEDENT] * 30
    scores = model.silhouettes(events, 0)
    assert list(scores) == list(range(2, 9))
    assert max(scores, key=scores.get) == 3
    expected = silhouette_score(model.patterns_of(events), found["cluster"])
    assert scores[3] == pytest.approx(expected)


def test_without_snow_there_is_no_snowmelt_cluster():
    events = floods_like([THAW, STORM, SOAKED] * 30, snowfall=0, noise=0.03)
    assert SNOWMELT not in model.fit(events, 3, 0).mechanisms


def test_floods_of_one_kind_keep_one_name():
    assert model.fit(floods_like([STORM] * 40, noise=0.05), 3, 0).mechanisms == [RECENT] * 3


def test_a_flood_without_snow_never_joins_a_snowmelt_cluster():
    events = floods_like([THAW, THAW], snowfall=[100, 0])
    assert model.assign(events, KNOWN)["mechanism"].tolist() == [SNOWMELT, UNFAMILIAR]
    only_snow = model.fit(floods_like([THAW]), 1, 0)
    found = model.assign(floods_like([STORM], snowfall=0), only_snow).iloc[0]
    assert found["mechanism"] == UNFAMILIAR
    assert pd.isna(found["cluster"])


def test_the_boundary_flag_and_the_networks_agreement():
    between = 0.53 * np.array(STORM) + 0.47 * np.array(SOAKED)
    events = floods_like([STORM, between])
    events[NETWORKS_COLUMN] = [str([STORM] * 4), str([STORM, SOAKED, SOAKED, THAW])]
    found = model.assign(events, KNOWN)
    assert found["near_boundary"].tolist() == [False, True]
    assert found["agreement"].tolist() == [1, 0.25]


@pytest.mark.parametrize(
    ("counts", "dominant", "regime"),
    [
        ((18, 2, 0), RECENT, RECENT),
        ((17, 3, 0), "mixture", f"{RECENT} + {ANTECEDENT}"),
        ((2, 1, 17), SNOWMELT, SNOWMELT),
        ((5, 5, 10), "mixture", " + ".join(MECHANISMS)),
    ],
)
def test_dominance_needs_a_lead_of_over_70_points(counts, dominant, regime):
    events = pd.DataFrame({"site": "a", "mechanism": np.repeat(MECHANISMS, counts)})
    assert regimes.summarise(events).loc["a", ["dominant", "regime"]].tolist() == [dominant, regime]


def test_a_version_1_file_gives_its_mechanisms(tmp_path):
    floodxai.cluster_mechanisms(
        events=DATA / "simulated_events_v1.csv",
        trained_model=DATA / "centroids_v1.fxai",
        output=tmp_path / "sites.csv",
        events_output=tmp_path / "events.csv",
        no_report=True,
    )
    found, expected = map(pd.read_csv, (tmp_path / "events.csv", DATA / "simulated_events_v1.csv"))
    assert set(expected["mechanism"]) == set(MECHANISMS)
    pd.testing.assert_frame_equal(found[expected.columns], expected, atol=1e-6)


def test_centroids_that_do_not_fit_are_refused(tmp_path):
    with pytest.raises(InputError, match="count 7 days as recent, and these floods count 5"):
        events = pd.read_csv(DATA / "simulated_events_v1.csv").assign(recent_days=5)
        floodxai.load_model(DATA / "centroids_v1.fxai").predict(events)
    with zipfile.ZipFile(DATA / "centroids_v1.fxai") as archive:
        card = archive.read("card.json").replace(b'"snowmelt"', b'"tsunami"')
    with zipfile.ZipFile(tmp_path / "edited.fxai", "w") as archive:
        archive.writestr("card.json", card)
    with pytest.raises(InputError, match="details are invalid at clusters"):
        floodxai.load_model(tmp_path / "edited.fxai")


def test_the_model_keeps_the_callers_rows_and_gives_the_tools_mechanisms():
    saved = pickle.loads(pickle.dumps(floodxai.load_model(DATA / "centroids_v1.fxai")))
    events = pd.read_csv(DATA / "simulated_events_v1.csv").sample(frac=1, random_state=0)
    events = pd.concat([events, events[:2]])
    columns = ["mechanism", "cluster", "agreement", "near_boundary"]
    found = saved.predict(events.drop(columns=columns))
    pd.testing.assert_frame_equal(found[columns], events[columns], check_dtype=False)
    explanation = saved.explain(events)
    assert explanation.index.equals(events.index)
    rise = events["simulated_peak"] - explanation.base
    np.testing.assert_allclose(explanation.total() - explanation.base, rise, rtol=0.01)
    np.testing.assert_allclose(explanation.values[:, 0], events["precipitation_recent"])
    assert explanation.to_shap().feature_names[0] == "Recent precipitation"


def as_table(patterns, site, **options):
    dates = pd.date_range("1950", periods=len(patterns), freq="YS")
    return floods_like(patterns, **options).assign(site=site, date=dates)


def test_the_reference_has_the_three_mechanisms_and_knows_what_it_has_not_seen():
    for days in model.REFERENCE_DAYS:
        assert model.reference(days).mechanisms == list(MECHANISMS)
    by_daylight = [0, 0, 0, 0, 0.6, 0.4]
    found = model.assign(floods_like([STORM, SOAKED, THAW, by_daylight]), model.reference(7))
    assert found["mechanism"].tolist() == [RECENT, ANTECEDENT, SNOWMELT, UNFAMILIAR]
    assert found["cluster"].isna().tolist() == [False, False, False, True]
    lowered = floods_like([[0.2, 0.25, 0, -0.55, 0, 0]])
    assert model.assign(lowered, model.reference(7))["mechanism"].tolist() == [UNFAMILIAR]


def test_melt_floods_are_unfamiliar_to_lowland_centroids():
    lowland = model.fit(floods_like([STORM, SOAKED] * 20, noise=0.03), 3, 0)
    glacier = as_table([[0.05, 0, 0.4, 0.4, 0.05, 0.1]] * 10, "glacier", noise=0.02)
    result = floodxai.cluster_mechanisms(events=glacier, trained_model=lowland)
    assert result.share_unfamiliar == 1
    assert result.table["regime"].tolist() == [UNFAMILIAR]
    assert any("unlike any cluster, at glacier" in text for text in result.warnings)


def test_a_pool_that_swallows_a_mechanism_names_the_catchment():
    glacier, desert = [0, 0, 0.5, 0.4, 0, 0.1], [0.3, 0, -0.3, -0.4, 0, 0]
    kinds = {"chalk": (SOAKED, 4), "hills": (STORM, 60), "ice": (glacier, 60), "dry": (desert, 60)}
    pool = pd.concat(as_table([own] * n, site, noise=0.01) for site, (own, n) in kinds.items())
    result = floodxai.cluster_mechanisms(events=pool)
    assert result.table.set_index("site").at["chalk", "leading"] == RECENT
    assert any("fixed reference gives them at chalk" in text for text in result.warnings)
    fixed = floodxai.cluster_mechanisms(events=pool, use_reference=True)
    assert fixed.table.set_index("site").at["chalk", "leading"] == ANTECEDENT


def test_earlier_precipitation_that_was_snow_is_snowmelt():
    events = floods_like([SOAKED, SOAKED, STORM]).assign(snow_share=[0.2, 0.8, 0.8])
    found = model.assign(events, model.reference(7))
    assert found["mechanism"].tolist() == [ANTECEDENT, SNOWMELT, RECENT]
