import numpy as np
from matplotlib.figure import Figure

from floodxai.report.charts import beeswarm


def test_the_beeswarm_puts_the_largest_effect_on_top_and_draws_gaps():
    values = np.random.default_rng(0).normal(size=(200, 3))
    contributions = values * [1, 5, 0]
    values[:7, 0] = np.nan
    axes = Figure().subplots()
    beeswarm(axes, contributions, values, ["a", "b", "c"], "effect")
    assert [label.get_text() for label in axes.get_yticklabels()] == ["c", "a", "b"]
    assert [len(dots.get_offsets()) for dots in axes.collections] == [7, 593]
