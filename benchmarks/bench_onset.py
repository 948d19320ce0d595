"""The onset tools, beside the paper's pipeline written with pandas and CatBoost."""

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import floodxai
from benchmarks.support import compared, seconds, shared, side_by_side
from benchmarks.validate_onset import Rows, snowy_series


def _station_year(days: pd.DataFrame) -> dict[str, Any]:
    days = days.set_index(days["date"].dt.day_of_year)
    filled = days["runoff"].interpolate(limit_direction="both")
    smooth = filled.rolling(5, center=True, min_periods=1).mean()
    winter, month = smooth.loc[:90], days["date"].dt.month
    amplitude = smooth.max() - winter.median()
    rising = (
        (smooth > winter.median() + 0.15 * amplitude)
        & (smooth.diff().rolling(5).mean() > 0.0002 * amplitude)
        & (smooth.shift(-5) - smooth > 0.01 * amplitude)
    ).loc[90:220]
    temperature, precipitation = days["temperature"], days["precipitation"]
    return {
        "rise": rising.idxmax() if rising.any() else None,
        "median": winter.median(),
        "deviation": winter.std(),
        "amplitude": amplitude,
        "rise_7": smooth.diff(7).max(),
        "rise_14": smooth.diff(14).max(),
        "march": temperature[month == 3].mean(),
        "april": temperature[month == 4].mean(),
        "april_rain": precipitation[month == 4].sum(),
        "may_rain": precipitation[month == 5].sum(),
        "degree_days": temperature[month.isin([3, 4])].clip(0).sum(),
        "thaw": (temperature > 0).rolling(3).sum().eq(3).idxmax() - 2,
    }


def _with_pandas(path: Path) -> pd.DataFrame:
    series = pd.read_parquet(path).astype({"date": "datetime64[us]"})
    groups = series.groupby(["site", series["date"].dt.year])
    return pd.DataFrame([{"year": year, **_station_year(days)} for (_, year), days in groups])


def table(folder: Path) -> Rows:
    series = shared("mopex/daily.parquet")
    options = {"series": series, "output": folder / "onsets.parquet", "no_report": True}
    ours, theirs = side_by_side(
        partial(floodxai.onset_table, **options), partial(_with_pandas, series), rounds=2
    )
    return [compared("the onset table of 8,400 station-years", "a pandas script", ours, theirs)]


def paper_model(folder: Path) -> Rows:
    """From daily series to five folds and a final model, with SHAP values and the same bins."""
    import catboost
    from sklearn.model_selection import GroupKFold

    series = snowy_series(folder)

    def script() -> None:
        rows = _with_pandas(series).dropna(subset="rise")
        x, y = rows.drop(columns="year"), rows["rise"]
        settings = {"iterations": 500, "depth": 6, "learning_rate": 0.05, "loss_function": "MAE"}
        bins = {"border_count": 32, "per_float_feature_quantization": ["0:border_count=254"]}
        model = catboost.CatBoostRegressor(
            **settings, **bins, thread_count=1, verbose=0, allow_writing_files=False
        )
        for train, test in GroupKFold(5).split(x, groups=rows["year"]):
            model.fit(x.iloc[train], y.iloc[train]).predict(x.iloc[test])
        model.fit(x, y).get_feature_importance(catboost.Pool(x), "ShapValues", thread_count=1)

    options = {"series": series, "model_output": folder / "m.fxai", "compare": False, "jobs": 1}
    train = partial(floodxai.train_onset_model, **options, mode="paper", no_report=True)
    job = "an onset model in `paper` mode, one thread"
    return [compared(job, "a pandas and CatBoost script", *side_by_side(train, script))]


def forecast(folder: Path) -> Rows:
    """Training with validation, and one issue day, on one thread. No other tool does this job."""
    rows = []
    for name, series in (("Lena", shared("lena/daily.parquet")), ("MOPEX", snowy_series(folder))):
        model = folder / f"{name}.fxai"
        given = {"series": series, "no_report": True}
        train = partial(
            floodxai.train_onset_model, **given, model_output=model, compare=False, jobs=1
        )
        issue = partial(
            floodxai.forecast_onset, **given, trained_model=model, issue_date="2002-04-25"
        )
        rows.append({"job": name, "train s": seconds(train), "forecast s": seconds(issue, 2)})
    return rows


CASES = [table, paper_model, forecast]
