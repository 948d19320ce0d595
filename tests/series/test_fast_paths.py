"""Each fast way through a CSV file gives what the careful one gives."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from floodxai import InputError
from floodxai.io.cells import Cells, to_numbers
from floodxai.io.table_layout import cells_of_text, regular_cells
from floodxai.io.tables import write_table
from floodxai.io.timestamps import to_timestamps
from floodxai.series.batches import in_batches
from floodxai.series.importing import import_files
from floodxai.series.sources import Choices

CELLS = ["1", "2.5", "", " 3 ", "NA", "007", "2020-01-31", '"a,b"', '""', "'=x", "é", "mm", "date"]
CELLS += ['"x\ny"', 'a"b', "1,5", "Total", "\u00a04"]


@settings(max_examples=60)
@given(
    st.lists(st.lists(st.sampled_from(CELLS), min_size=3, max_size=3), min_size=1, max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
)
def test_the_regular_reader_agrees_or_steps_aside(rows, separator, end):
    text = "".join(separator.join(row) + end for row in [["date", "a", "b"], *rows])
    assert regular_cells(f"date{separator}a\n1{separator}2\n".encode(), "f", ["date"])
    if fast := regular_cells(text.encode(), "f", ["date"]):
        careful = cells_of_text(text, "f", ["date"])
        pd.testing.assert_frame_equal(fast.frame, careful.frame, check_index_type=False)
        assert (fast.unit_row, fast.separator) == (careful.unit_row, careful.separator)


@settings(max_examples=60)
@given(st.text("0123456789.e+-", min_size=1, max_size=6), st.datetimes(), st.integers(10, 19))
def test_casts_agree_with_the_careful_parsers(number, moment, length):
    frame = pd.DataFrame({"n": [number], "t": [moment.isoformat()[:length]]}, dtype="str")
    cells = Cells("f", frame)
    if to_numbers(frame["n"]).notna().all():
        assert cells.numbers("n")[0] == float(number)
    elif number not in ("-", "--"):
        with pytest.raises(InputError):
            cells.numbers("n")
    if length in (10, 16, 19):
        assert cells.timestamps("t").local[0] == to_timestamps(frame["t"], "f").local[0]


@settings(max_examples=30)
@given(st.lists(st.tuples(st.floats(), st.text('a ,"\né', max_size=3)), min_size=1, max_size=6))
def test_csv_is_written_as_pandas_writes_it(tmp_path_factory, rows):
    table = pd.DataFrame(rows, columns=["x", "a,b"])
    days = pd.date_range("2020-01-01", periods=len(table))
    table = table.assign(day=days, time=days + pd.Timedelta("90min"), n=1, yes=table["x"] > 0)
    table = table.assign(single=np.float32(0.1), count=pd.array([None] * len(table), "Int64"))
    file = tmp_path_factory.mktemp("csv") / "t.csv"
    write_table(table, file)
    assert file.read_bytes().decode() == table.to_csv(index=False, lineterminator="\n")


def gauge_files(folder, seed):
    random = np.random.default_rng(seed)
    for site in random.permutation(4):
        days = random.permutation(pd.date_range("2020-01-01", periods=random.integers(3, 9)))
        flow = random.choice(["1.5", "-999", "", "Ice", "999", "1000", "-3"], len(days))
        table = pd.DataFrame({"date": days, "Flow (cfs)": flow, "precipitation": 1.0})
        table.to_csv(folder / f"0{site}.csv", index=False)
    return sorted(folder.iterdir())


@pytest.mark.parametrize("seed", range(4))
def test_a_batch_gives_what_its_files_give(tmp_path, seed):
    files = gauge_files(tmp_path, seed)
    assert len(next(in_batches(dict.fromkeys(files, False), Choices()))[0].files) == len(files)
    together, apart = (import_files(files, Choices(), prefer_first=way) for way in (False, True))
    pd.testing.assert_frame_equal(together.series, apart.series)
    pd.testing.assert_frame_equal(together.gaps, apart.gaps)
    assert together.formats == apart.formats


def test_a_fault_in_a_batch_is_told_by_its_own_file_and_row(tmp_path):
    files = gauge_files(tmp_path, 0)
    files[2].write_text("date,Flow (cfs),precipitation\n2020-01-01,1,1\n2020-02-30,1,1\n")
    with pytest.raises(InputError, match=r"of 02.csv has '2020-02-30' in row 3"):
        import_files(files, Choices())


def test_plain_tables_load_no_heavy_library(tmp_path):
    gauge_files(tmp_path, 0)
    script = (
        "import sys, floodxai; floodxai.import_series(files='.', output='out/s.csv'); "
        "print({'geopandas', 'pyproj', 'rasterio', 'matplotlib', 'numba', 'bs4'} & {*sys.modules})"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.strip() == "set()"
    assert "image/svg+xml" in (tmp_path / "out/s_report.html").read_text("utf-8")
