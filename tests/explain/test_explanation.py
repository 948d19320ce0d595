import doctest
import pickle

import matplotlib
import numpy as np
import pandas as pd
import pytest
import shap
from matplotlib import pyplot

from floodxai.explain import Explanation, explanation, methods
from floodxai.learn import validation
from floodxai.learn.model_file import Feature

VALUES = np.random.default_rng(0).normal(size=(40, 2))
FOUND = Explanation(VALUES * [1, -3], np.full(40, 2.0), "value", VALUES, "exact SHAP values").named(
    [Feature(name="rain", label="Rain <1 h>"), Feature(name="tide")], pd.RangeIndex(100, 140)
)


@pytest.mark.parametrize("module", [explanation, methods, validation])
def test_the_examples_run(module):
    failed, tried = doctest.testmod(module)
    assert tried and not failed


def test_frame_importance_and_notebook():
    frame = pickle.loads(pickle.dumps(FOUND)).to_frame()
    assert frame.loc[100].to_dict() == {
        "why_rain": VALUES[0, 0],
        "why_tide": -3 * VALUES[0, 1],
        "why_base": 2,
    }
    assert FOUND.importance["tide"] == pytest.approx(3 * np.abs(VALUES[:, 1]).mean())
    page = FOUND._repr_html_()
    assert page.index("tide") < page.index("Rain &lt;1 h&gt;")


@pytest.mark.parametrize(
    "plot",
    [
        lambda found: shap.plots.beeswarm(found, show=False),
        lambda found: shap.plots.bar(found, show=False),
        lambda found: shap.plots.waterfall(found[0], show=False),
        lambda found: shap.plots.scatter(found[:, "tide"], show=False),
    ],
)
def test_shaps_plots_draw_it(plot):
    matplotlib.use("agg")
    plot(FOUND.to_shap())
    texts = [text.get_text() for text in pyplot.gcf().findobj(matplotlib.text.Text)]
    pyplot.close("all")
    assert any("tide" in text for text in texts)
