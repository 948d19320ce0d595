"""Flood frequency: L-moments, intervals and causes at gauges, and curves without a gauge."""

from itertools import product
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
from scipy import stats

import floodxai
from benchmarks.support import Rows, qgis, shared
from benchmarks.validate_mechanisms import mopex_floods
from floodxai.frequency.causes import CLEAR_AGREEMENT
from floodxai.frequency.curves import Curve
from floodxai.frequency.distributions import DISTRIBUTIONS, GEV
from floodxai.io.vectors import read_layer

RECORDS = 2000
# Simulated rivers. SciPy draws their floods, and its GEV's shape has our sign.
RIVERS = {
    "GEV, shape 0.15": ("gev", stats.genextreme(0.15, 100, 25), 0),
    "GEV, shape -0.1": ("gev", stats.genextreme(-0.1, 100, 30), 0),
    "GEV, shape -0.3": ("gev", stats.genextreme(-0.3, 100, 40), 0),
    "GEV, shape -0.6": ("gev", stats.genextreme(-0.6, 100, 50), 0),
    "GEV, shape -0.2, a fifth dry": ("gev", stats.genextreme(-0.2, 100, 40), 0.2),
    "generalised logistic": ("glo", stats.fisk(5, 0, 100), 0),
    "Gumbel": ("gumbel", stats.gumbel_r(100, 25), 0),
    "log-Pearson III, skew -0.4": ("lp3", stats.pearson3(-0.4, 2, 0.25), 0),
    "log-Pearson III, skew 0.4": ("lp3", stats.pearson3(0.4, 2, 0.25), 0),
}
_MOPEX_ATTRIBUTES = [
    "site",
    "latitude",
    "longitude",
    "area_km2",
    "p_mean_mm",
    "aridity",
    "snow_frac",
]


def uk_peaks() -> Path:
    return shared("uk_peaks/annual_maxima.csv.gz")


def uk_sites() -> geopandas.GeoDataFrame:
    """The archive's table as it is, on its centroids, with the hydrometric area as the group."""
    table = pd.read_csv(shared("uk_peaks/descriptors.csv"))
    points = geopandas.points_from_xy(table.pop("CEast"), table.pop("CNorth"), crs=27700)
    table = table.assign(basin_group=table["site"] // 1000, site=table["site"].astype(str))
    return geopandas.GeoDataFrame(table, geometry=points).rename(columns={"AREA": "area_km2"})


def published_l_moments(folder: Path) -> Rows:
    """The archive gives three decimals of a ratio, and three digits of a mean."""
    ours = floodxai.flood_frequency(peaks=uk_peaks()).tables["summary"].set_index("site")
    theirs, rows = uk_sites().set_index("site").loc[ours.index], []
    ours["l_scale"] = ours["l_cv"] * ours["mean_flood"]
    pairs = {
        "years": "N",
        "mean_flood": "L1",
        "l_scale": "L2",
        "l_cv": "Lcv",
        "l_skewness": "LSkew",
        "l_kurtosis": "LKurt",
    }
    for own, name in pairs.items():
        gap = (ours[own] - theirs[name]).abs()
        digit = 10 ** (np.floor(np.log10(theirs[name])) - 2) if name in ("L1", "L2") else 0.001
        equal = gap <= 0.501 * digit
        rows.append(
            {
                "statistic": name,
                "gauges": len(gap),
                "equal": equal.sum(),
                "largest gap in last digits": (gap / digit).max(),
            }
        )
    return rows


def simulated_coverage(folder: Path) -> Rows:
    """The share of simulated records whose interval holds the true flood, in %."""
    generator, periods, rows = np.random.default_rng(2027), np.array([2.0, 10, 100]), []
    for (river, (name, law, dry)), years in product(RIVERS.items(), (15, 30, 60)):
        family = DISTRIBUTIONS[name]
        truth = family.flow(law.ppf(1 - 1 / (periods * (1 - dry))))
        records = family.flow(law.rvs((RECORDS, years), generator))
        records *= generator.random(records.shape) >= dry
        ends = np.array([Curve.fit(peaks, family).interval(periods) for peaks in records])
        covered = 100 * ((ends[:, 0] <= truth) & (truth <= ends[:, 1])).mean(axis=0)
        rows.append(
            {"river": river, "years": years, **dict(zip(("2", "10", "100"), covered, strict=True))}
        )
    return rows


def real_coverage(folder: Path) -> Rows:
    """Twenty years at random from each UK record of 60 or more, against the whole record's flood.

    The whole record holds those years, so a right interval covers it a little over 90% of the time.
    """
    generator, period, covered = np.random.default_rng(0), np.array([100.0]), []
    for _, own in pd.read_csv(uk_peaks()).groupby("site")["peak"]:
        if len(peaks := own.to_numpy()) < 60:
            continue
        whole = Curve.fit(peaks, GEV).discharge(period)[0]
        for _ in range(3):
            part = Curve.fit(generator.choice(peaks, 20, replace=False), GEV)
            low, high = part.interval(period)
            again = GEV.quantile(generator.random((1000, 20)), part.parameters)
            refitted = GEV.match(GEV.moments(np.sort(again)))
            ends = np.quantile(GEV.quantile(np.array(0.99), refitted), [0.05, 0.95])
            covered.append((low[0] <= whole <= high[0], ends[0] <= whole <= ends[1]))
    ours, bootstrap = 100 * np.mean(covered, axis=0)
    return [{"records": len(covered), "covered %": ours, "parametric bootstrap %": bootstrap}]


def room_for_the_record(folder: Path) -> Rows:
    """Where 20 random years of a UK record of 40 or more get a raised skew: how the other years
    pass the 100-year flood, and its quantile loss over the mean flood."""
    generator, trials = np.random.default_rng(0), []
    for _, own in pd.read_csv(uk_peaks()).groupby("site")["peak"]:
        for _ in range(10 if len(own) >= 40 else 0):
            known, unseen = np.split(generator.permutation(own.to_numpy()), [20])
            if not (curve := Curve.fit(known, GEV)).skew_raised:
                continue
            plain = GEV.match(GEV.moments(np.sort(known)))
            for fit, parameters in (("plain", plain), ("raised", curve.parameters)):
                over = (unseen - GEV.quantile(np.array(0.99), parameters)) / own.mean()
                loss = np.maximum(0.99 * over, -0.01 * over).mean()
                trials.append(
                    {"fit": fit, "years over it %": 100 * (over > 0).mean(), "loss": loss}
                )
    by_fit = pd.DataFrame(trials).groupby("fit")
    return by_fit.mean().assign(records=by_fit.size()).reset_index().to_dict("records")


def causes_of_unseen_floods(folder: Path) -> Rows:
    """From alternate years, name the mechanism of the largest flood of the other years."""
    events, trials = (
        mopex_floods(folder)[["site", "date", "year", "observed_peak", "mechanism"]],
        [],
    )
    for half in (0, 1):
        known, unseen = events[events["year"] % 2 == half], events[events["year"] % 2 != half]
        peaks = known.rename(columns={"observed_peak": "peak"})
        run = floodxai.flood_frequency(peaks=peaks, events=known, design_period=50)
        verdicts = run.tables["summary"].set_index("site").dropna(subset="design_mechanism")
        for name, floods in (("largest", known), ("truth", unseen)):
            verdicts[name] = floods.sort_values("observed_peak").groupby("site")["mechanism"].last()
        trials.append(verdicts)
    found = pd.concat(trials)
    is_clear = found["design_mechanism_agreement"] >= CLEAR_AGREEMENT
    rules = {
        "mixture %": "design_mechanism",
        "most frequent %": "usual_mechanism",
        "largest flood's %": "largest",
    }
    parts = {
        "all": found,
        "cause differs": found[found["mechanism_differs"].astype(bool)],
        "clear": found[is_clear],
        "not clear": found[~is_clear],
    }
    return [
        {"records": label, "count": len(own)}
        | {rule: 100 * (own[column] == own["truth"]).mean() for rule, column in rules.items()}
        for label, own in parts.items()
    ]


def _errors(
    held_out: pd.DataFrame, truth: pd.Series, estimates: dict[str, str]
) -> dict[str, float]:
    errors = {
        label: 100 * (held_out[name] / truth - 1).abs().median()
        for label, name in estimates.items()
    }
    inside = held_out["gauged_discharge"].between(held_out["low"], held_out["high"])
    return {"gauges": len(held_out), **errors, "in the interval %": 100 * inside.mean()}


_ESTIMATES = {"error %": "discharge", "with donors %": "with_donors", "power law %": "power_law"}


def uk_ungauged(folder: Path) -> Rows:
    """Whole hydrometric areas are held out. The model was designed on the even-numbered ones."""
    sites = uk_sites()
    result = floodxai.train_frequency_model(peaks=uk_peaks(), sites=sites)
    if leaks := set(sites.loc[:, "Lcv":"QMEDcd"]) & set(result.predictors):
        raise AssertionError(f"{leaks} come from the floods")
    held_out = result.tables["held_out"].join(
        sites.set_index("site")[["QMED", "QMEDcd", "basin_group"]], on="site"
    )
    median, rare = (held_out[held_out["return_period"] == period] for period in (2, 100))
    odd, estimates = median[median["basin_group"] % 2 == 1], _ESTIMATES | {"Handbook %": "QMEDcd"}
    return [
        {"flood": "median, all areas", **_errors(median, median["QMED"], estimates)},
        {"flood": "median, odd areas", **_errors(odd, odd["QMED"], estimates)},
        {
            "flood": "100-year",
            **_errors(rare, rare["gauged_discharge"], _ESTIMATES),
            "Handbook %": None,
        },
    ]


def _mopex_attributes() -> list[pd.DataFrame]:
    """The sites table's honest columns; then also storms and temperature, soils and land cover."""
    sites = pd.read_csv(shared("mopex/sites.csv"), dtype={"site": str})[_MOPEX_ATTRIBUTES]
    days = pd.read_parquet(shared("mopex/daily.parquet")).astype({"date": "datetime64[us]"})

    def weather(own: pd.DataFrame) -> pd.Series:
        rain, year, month = own["precipitation"], own["date"].dt.year, own["date"].dt.month
        storms, spells = (rain.rolling(length).sum().groupby(year).max() for length in (3, 30))
        monthly = own[["precipitation", "temperature"]].groupby(month).mean()
        swing = monthly["precipitation"].std() / rain.mean()
        return pd.Series(
            {
                "rain_3d": storms.mean(),
                "rain_3d_cv": storms.std() / storms.mean(),
                "rain_30d": spells.mean(),
                "rain_in_summer": swing * monthly.corr().iloc[0, 1],
                "temperature": own["temperature"].mean(),
                "temperature_range": np.ptp(monthly["temperature"]),
            }
        )

    def listed(name: str) -> pd.DataFrame:
        file = shared("mopex/attributes") / name
        return pd.read_csv(file, sep=r"\s+", header=None, dtype={0: str}, index_col=0)

    water, soils = listed("Noah_Soils_Properties/HYD_PROP.438"), listed("Soils/S0_150.438")
    cover = listed("Vegetation/IGBPTABP.438")
    land = {
        "porosity": water[1],
        "wilting_point": water[3],
        "conductivity": water[6],
        "sand": soils[1] + soils[2],
        "clay": soils.loc[:, 8:12].sum(axis=1),
        "bedrock": soils[15],
        "forest": cover.loc[:, 1:5].sum(axis=1),
        "crops": cover[12] + cover[14],
        "greenness": listed("Greenness_fraction/GFRAC438.MON").loc[:, 4:].mean(axis=1),
    }
    with_weather = sites.join(days.groupby("site").apply(weather), on="site")
    return [sites, with_weather.join(pd.DataFrame(land), on="site")]


def mopex_ungauged(folder: Path) -> Rows:
    """The 50-year flood. The model was designed on alternate groups of nested basins."""
    rows = []
    for sites in _mopex_attributes():
        result = floodxai.train_frequency_model(series=shared("mopex/daily.parquet"), sites=sites)
        held_out = result.tables["held_out"].query("return_period == 50")
        is_test = pd.factorize(result.tables["errors"]["basin_group"], sort=True)[0] % 2 == 1
        for label, own in (("all", held_out), ("test half", held_out[is_test])):
            row = {"predictors": len(result.predictors), "basins": label}
            row |= _errors(own, own["gauged_discharge"], _ESTIMATES)
            rows.append(row | {"ratio": row["error %"] / row["power law %"]})
        scores = next(own for own in result.scores if own["return_period"] == 50)
        rows[-2]["area alone %"] = scores["area_median_ape"]
    return rows


def through_qgis(folder: Path) -> Rows:
    """A model of four fifths of the UK's hydrometric areas predicts the others."""
    profile, sites = qgis(folder), uk_sites()
    is_new = sites["basin_group"] % 5 == 3
    sites[~is_new].to_file(folder / "gauged.gpkg")
    sites[is_new].to_file(folder / "new.gpkg")
    pd.read_csv(uk_peaks()).to_csv(peaks := folder / "peaks.csv", index=False)
    model, output = folder / "model.fxai", folder / "curves.gpkg"
    profile.run(
        "train_frequency_model", PEAKS=peaks, SITES=folder / "gauged.gpkg", MODEL_OUTPUT=model
    )
    profile.run("predict_frequency", TRAINED_MODEL=model, SITES=folder / "new.gpkg", OUTPUT=output)
    median = read_layer(output).query("return_period == 2")
    median = median.join(sites.set_index("site")[["QMED", "QMEDcd"]], on="site")
    median = median.assign(gauged_discharge=median["QMED"])
    return [_errors(median, median["QMED"], {"error %": "discharge", "Handbook %": "QMEDcd"})]


CASES = [
    published_l_moments,
    simulated_coverage,
    real_coverage,
    room_for_the_record,
    causes_of_unseen_floods,
    uk_ungauged,
    mopex_ungauged,
    through_qgis,
]
