import numpy as np

from floodxai.io.spool import DiskGrid


def test_a_grid_on_disk_gives_back_any_window_and_any_cells(tmp_path):
    random = np.random.default_rng(0)
    values = random.random((600, 530), np.float32)
    stored = DiskGrid(tmp_path / "grid.f32", values.shape)
    stored.write(values)
    for _ in range(50):
        window = tuple(slice(*np.sort(random.choice(n + 1, 2, False))) for n in values.shape)
        assert np.array_equal(stored[window], values[window])
    cells = tuple(random.integers(0, side, 1000) for side in values.shape)
    assert np.array_equal(stored[cells], values[cells])
