import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from affine import Affine

from floodxai import InputError
from floodxai.roads.inputs.events import read_events
from floodxai.roads.inputs.tables import read_road_events
from floodxai.series.time import Clock, parse_zone

NAN = np.nan


def labelled(bench, **more):
    return bench.events(
        rain=bench.series("rain.csv", "2024-01-01", rain=np.ones(300)),
        tide=bench.series("tide.csv", "2024-01-01", tide=np.zeros(300)),
        events=bench.text("events.csv", "event,date,kind\nAda,2024-01-05,\nBo,2024-01-09,quiet\n"),
        **more,
    )


def test_depth_rasters(bench):
    """The raster ends before c. Its nodata is dry, and a dip counts in full."""
    dip = np.full((2, 10, 40), -9999.0)
    dip[0, 5, 10], dip[1, 5, 10] = 0.2, 0.5
    files = [bench.raster("max_ada.tif", dip), bench.raster("other.tif", dip * 2)]
    result, rows = labelled(bench, depth_rasters=files)
    np.testing.assert_allclose(rows["depth"], [0.5, 0, NAN, NAN, NAN, NAN])
    assert (result.flooded, result.dropped[0].what) == (1, "rasters")
    by_date = bench.raster("20240105.tif", np.full((30, 200), 2.0), cell=3)
    _, rows = labelled(bench, depth_rasters=by_date, depth_unit="foot", quiet_is_dry=True)
    np.testing.assert_allclose(rows["depth"], [0.6096] * 3 + [0] * 3)


def test_water_levels_on_another_grid(bench):
    dem = bench.raster("dem.tif", np.tile(np.repeat([1, 2, 3], 20), (10, 1)))
    level = bench.raster("Bo.tif", np.full((5, 30), 2.25), cell=23)
    _, rows = labelled(bench, level_rasters=level, dem=dem)
    np.testing.assert_allclose(rows["depth"][3:], [1.25, 0.25, 0])


def test_levels_given_as_depths_are_refused(bench):
    with pytest.raises(InputError, match="depths or water levels"):
        labelled(bench, depth_rasters=bench.raster("Bo.tif", np.full((10, 60), 120)))


def test_depth_tables(bench):
    hourly = "segment,time,depth_cm\na,2024-01-05 01:00,20\na,2024-01-05 23:00,35\n"
    hourly += "a,2024-01-06 00:00,90\nb,2024-01-09 10:00,5\n"
    _, rows = labelled(bench, depth_table=bench.text("d.csv", hourly), unlisted="unknown")
    np.testing.assert_allclose(rows["depth"], [0.35, NAN, NAN, NAN, 0.05, NAN])
    _, rows = labelled(
        bench, depth_table=bench.text("d.csv", "segment,event,depth\nc,Bo,0.4\nb,Bo,0\n")
    )
    np.testing.assert_allclose(rows["depth"], [NAN] * 4 + [0, 0.4])


def test_reports_go_to_the_closest_segment_and_their_event(bench):
    points = shapely.points([(100, 70), (300, 55), (500, 55), (500, 155)])
    times = ["2024-01-05 09:00", "2024-01-10 08:00", "2024-01-07 09:00", "2024-01-05 09:00"]
    reports = bench.layer("reports.gpkg", points, "EPSG:4326", time=times)
    result, rows = labelled(bench, flood_reports=reports)
    assert rows["reported"].tolist() == [1, 0, 0, 0, 1, 0]
    assert [entry.count for entry in result.dropped] == [1, 1]
    assert "predicts where flooding is reported" in result.warnings[0]


def test_a_what_if_takes_no_labels(bench):
    with pytest.raises(InputError, match="cannot have labels"):
        labelled(bench, depth_table=bench.text("d.csv", "x"), sea_level_rise=0.5)


def test_the_hourly_layout_of_the_norfolk_studies(bench):
    storm = pd.DataFrame(
        {
            "DateTime": pd.date_range("2016-10-08 22:00", periods=4, freq="h"),
            "RH": [0.1, 1, 0.5, 0],
            "HR_2": [0, 0.1, 1.1, 1.5],
            "HR_72": [2, 2.1, 3.1, 3.6],
            "TD_HR": [0.7, 0.9, 1.0, 0.8],
            "w_depth": [0, 0.2, 0.4, 0.1],
        }
    ).assign(FID_="a", ELV=1.5, DTW=80, TWI=9)
    later = storm.assign(DateTime=storm["DateTime"] + pd.Timedelta(days=30))
    hours = pd.concat([later, storm, storm.assign(FID_="b").drop(2)]).to_csv(index=False)
    result, rows = bench.events(hourly_tables=bench.text("h.csv", hours), rain_unit="inch")
    assert rows["event"].tolist() == ["2016-10-08", "2016-10-08", "2016-11-07"]
    expected = {"depth": 0.4, "Max_1HR": 25.4, "Max_1HR_2": 2.54, "Max_1HR_72": 53.34}
    expected |= {"RH_Count": 3, "Max_1TD": 1, "TD_Count": 2, "EV": 1.5, "DTW": 80, "TWI": 9}
    assert rows.loc[0, list(expected)].to_dict() == pytest.approx(expected)
    assert np.isnan(rows["Max_1HR"][1])
    assert "miss hours" in result.warnings[0]
    assert rows.length.tolist() == [50] * 3


def restated(file, crs=None, unit=None):
    with rasterio.open(file, "r+") as raster:
        raster.crs, raster.units = crs or raster.crs, [unit]
    return file


def test_water_levels_share_the_unit_of_their_dem(bench):
    ground = np.tile(np.repeat([1, 2, 3], 20), (10, 1)) / 0.3048
    dem = restated(bench.raster("dem.tif", ground), unit="ft")
    for level, unit in ((2.25 / 0.3048, None), (225, "centimetres")):
        file = restated(bench.raster("Bo.tif", np.full((10, 60), level)), unit=unit)
        _, rows = labelled(bench, level_rasters=file, dem=dem)
        np.testing.assert_allclose(rows["depth"][3:], [1.25, 0.25, 0])


def test_depths_on_a_grid_in_feet_need_their_unit(bench):
    in_feet = "+proj=utm +zone=18 +datum=WGS84 +units=ft"
    file = restated(bench.raster("Bo.tif", np.full((10, 60), 2.0)), crs=in_feet)
    with rasterio.open(file, "r+") as raster:
        raster.transform = Affine.scale(1 / 0.3048) @ raster.transform
    with pytest.raises(InputError, match="depth_unit"):
        labelled(bench, depth_rasters=file)
    _, rows = labelled(bench, depth_rasters=file, depth_unit="feet")
    np.testing.assert_allclose(rows["depth"][3:], 0.6096)


def test_hourly_tables_obey_their_headers(bench):
    top = "FID_,DateTime,RH (in),HR_2 (in),HR_72 (cm),TD_HR (ft),w_depth_cm,ELV (ft),DTW (m),TWI\n"
    hours = "a,2016-10-08 22:00,1,0.1,5,5,40,10,0.8,9\n"
    _, rows = bench.events(hourly_tables=bench.text("h.csv", top + hours))
    expected = {"Max_1HR": 25.4, "Max_1HR_2": 2.54, "Max_1HR_72": 50, "Max_1TD": 1.524}
    expected |= {"depth": 0.4, "EV": 3.048, "DTW": 80}
    assert rows.loc[0, list(expected)].to_dict() == pytest.approx(expected)
    with pytest.raises(InputError, match="tide_offset"):
        bench.events(hourly_tables=bench.text("h.csv", top.replace("R (ft", "R (ft MLLW") + hours))


def test_an_event_table_obeys_its_headers(bench):
    top = "segment,event,length_ft,depth (in),Max_1HR (in/h),Max_1HR_2 (in),Max_1HR_72_cm,"
    top += "RH_Count (min),Max_1TD (ft),TD_Count (hours),EV [feet],DTW (m),TWI\n"
    row = "a,x,100,10,1,2,3,120,5,4,10,0.8,9\n"
    table = read_road_events(bench.text("e.csv", top + row))
    expected = [30.48, 25.4, 50.8, 30, 2, 1.524, 4, 3.048, 80, 9, 0.254]
    np.testing.assert_allclose(table.iloc[0, 2:].astype(float), expected)
    for wrong, message in (("(fathoms)", "fathoms"), ("(ft MLLW)", "datum MLLW")):
        with pytest.raises(InputError, match=message):
            read_road_events(bench.text("e.csv", top.replace("(ft)", wrong) + row))


def test_events_are_on_the_clock_that_their_header_states(bench):
    listed = bench.text("e.csv", "Start (UTC),End time (UTC)\n2024-01-05 05:00,2024-01-05 17:00\n")
    (event,) = read_events(listed, Clock(parse_zone("America/New_York")))
    assert (event.start.hour, event.end.hour) == (0, 12)
