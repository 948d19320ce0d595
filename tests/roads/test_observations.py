"""Sensors, logs of floods and reports, on every day of a record."""

import numpy as np
import pandas as pd
import pytest
import shapely

from floodxai import InputError
from floodxai.roads.examples import Examples
from floodxai.roads.tools import road_events

HOURS = pd.date_range("2024-03-01", "2024-03-21", freq="h")


def days(bench, rain=None, tide=None, **labels):
    """Twenty days with no rain and a tide of 0, but at the given hours."""
    series = {
        name: pd.Series(given or {}, dtype=float).rename(pd.Timestamp).reindex(HOURS, fill_value=0)
        for name, given in (("rain", rain), ("tide", tide))
    }
    return bench.events(**series, **labels)


def by_day(rows, label="depth"):
    return rows.pivot(index="event", columns="segment", values=label)


def test_a_log_of_floods_leaves_the_other_days_dry(bench):
    log = "segment,time,depth\na,2024-03-05 09:00,0.4\nb,2024-03-15 09:00,0.2\n"
    result, rows = days(bench, depth_table=bench.text("log.csv", log))
    depths = by_day(rows)
    assert list(depths.index) == [f"2024-03-{day:02}" for day in range(5, 16)]
    assert depths.sum(skipna=False).to_dict() == {"a": 0.4, "b": 0.2, "c": 0}
    assert any("lists only floods" in warning for warning in result.warnings)


def test_a_log_with_dry_readings_leaves_its_gaps_unknown(bench):
    log = "segment,event,depth\na,2024-03-05,0.4\na,2024-03-07,0\nb,2024-03-07,0\n"
    _, rows = days(bench, depth_table=bench.text("log.csv", log))
    assert rows["depth"].tolist() == [0.4, 0, 0]


def test_sensors_are_points_that_are_dry_only_while_in_service(bench):
    sensors = bench.layer(
        "sensors.gpkg",
        shapely.points([(100, 60), (310, 50), (500, 400)]),
        "EPSG:4326",
        sensor=["quay", "mill", "hill"],
        installed=["2024-01-01", "2024-03-10", "2024-01-01"],
        removed=["2024-03-13", None, None],
    )
    log = "sensor,start,peak,end,depth_cm\n"
    log += "quay,2024-03-04 23:00,2024-03-05 09:00,2024-03-05 10:00,40\n"
    log += "mill,2024-03-15 08:00,2024-03-15 09:00,2024-03-15 10:00,20\n"
    result, rows = days(bench, depth_table=bench.text("log.csv", log), sensors=sensors)
    spans = rows.groupby("segment")["event"].agg(["min", "max"]).to_numpy().tolist()
    assert spans == [["2024-03-05", "2024-03-12"], ["2024-03-10", "2024-03-15"]]
    assert by_day(rows).sum().to_dict() == {"a": 0.4, "b": 0.2}
    assert [(entry.what, entry.count) for entry in result.dropped] == [("sensors", 1)]


def test_points_will_do_as_segments(bench):
    terrain = {"EV": 1.0, "DTW": 100.0, "TWI": 8.0}
    points = bench.layer("points.gpkg", shapely.points([(0, 0)]), segment=["quay"], **terrain)
    log = bench.text("log.csv", "sensor,time,depth\nquay,2024-03-05 09:00,0.4\n")
    _, rows = days(bench, segments=points, depth_table=log, no_report=False)
    assert (rows["depth"].tolist(), rows.geom_type.tolist()) == ([0.4], ["Point"])


@pytest.mark.parametrize(
    ("weather", "factor", "peak"),
    [
        ({"rain": {"2024-03-05 23:00": 30, "2024-03-06 01:00": 2}}, "Max_1HR", 30),
        ({"tide": {"2024-03-05 23:00": 1.5, "2024-03-06 00:00": 1.4}}, "Max_1TD", 1.5),
    ],
)
def test_a_flood_after_midnight_stays_with_its_storm(bench, weather, factor, peak):
    log = "segment,time,depth\na,2024-03-06 00:30,0.4\na,2024-03-15 09:00,0.05\n"
    _, rows = days(bench, **weather, depth_table=bench.text("log.csv", log))
    own = rows[rows["segment"] == "a"].set_index("event")[["depth", factor]]
    assert own.loc["2024-03-05"].tolist() == [0.4, peak]
    assert own.loc["2024-03-06"].tolist() == [0, 0]


def test_a_report_counts_once_and_for_the_storm_before_it(bench):
    crossing = [shapely.LineString([(0, 0), end]) for end in ((50, 0), (0, 50), (-50, 0))]
    terrain = {"segment": list("abc"), "EV": 1.0, "DTW": 100.0, "TWI": 8.0}
    reports = bench.layer("reports.gpkg", shapely.points([(2, 1)]), time=["2024-03-06 10:00"])
    _, rows = days(
        bench,
        rain={"2024-03-05 15:00": 30},
        segments=bench.layer("crossing.gpkg", crossing, **terrain),
        flood_reports=reports,
    )
    assert rows["event"].nunique() == 20
    assert rows.query("reported == 1")[["segment", "event"]].to_numpy().tolist() == [
        ["a", "2024-03-05"]
    ]


def test_days_are_still_picked_on_request(bench):
    log = bench.text("log.csv", "segment,time,depth\na,2024-03-05 09:00,0.4\n")
    picks = {"rain_days": 1, "tide_days": 0, "quiet_days": 0}
    _, rows = days(bench, rain={"2024-03-05 08:00": 9}, depth_table=log, **picks)
    assert set(rows["event"]) == {"2024-03-05"}


def test_too_many_days_are_refused(bench, monkeypatch):
    monkeypatch.setattr(road_events, "_MOST_ROWS", 59)
    log = bench.text("log.csv", "segment,time,depth\na,2024-03-05 09:00,0.4\n")
    with pytest.raises(InputError, match="3 segments on 20 days"):
        days(bench, depth_table=log)


def test_days_in_a_row_with_floods_are_held_out_together():
    dates = [f"2024-03-{day:02}" for day in (1, 2, 3, 4, 6)]
    flooded, event = np.array([1, 1, 0, 1, 1], bool), np.arange(5)
    examples = Examples(np.zeros((5, 9)), flooded, event, 0 * event, dates, [])
    assert np.diff(examples.storms()).tolist() == [0, 1, 1, 1]
