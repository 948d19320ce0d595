"""Against our own slower ways, which follow the papers. No outside tool is timed here."""

from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from rasterio.windows import Window

from benchmarks.landscapes import flood_area, study_samples
from benchmarks.support import Rows, side_by_side
from floodxai.learn.scores import auc
from floodxai.susceptibility.evaluation import design_folds
from floodxai.susceptibility.mapping import Block
from floodxai.susceptibility.sampling import TILE
from floodxai.susceptibility.training import Trainer

AREA, PATCHES, SIDE = "red_river_2011", 1000, 512


def dense_against_patches(folder: Path) -> Rows:
    """One default Swin, trained on a fold: whole tiles, or a patch for each cell."""
    with study_samples(flood_area(AREA)) as (p, samples):
        train, test = design_folds(samples, p, ["swin"]).folds[0]
        scorer = Trainer.of("swin", p).fit(samples.take(train))
        tested = samples.take(test[:PATCHES])
        stack, middle = tested.cells.stack, TILE // 2
        wide = Block.read(stack, stack.grid.whole, middle).wide
        views = sliding_window_view(wide, (TILE, TILE), axis=(1, 2))
        patches = views[:, tested.cells.rows, tested.cells.cols].swapaxes(0, 1)
        block, wanted = (
            Block.read(stack, Window(0, 0, SIDE, SIDE), TILE),
            np.ones((SIDE,) * 2, bool),
        )
        dense, by_patch = side_by_side(
            lambda: scorer.score_block(block, wanted),
            lambda: scorer.model.margin(patches)[:, middle, middle],
        )
        fast, slow = wanted.size / dense.seconds, len(patches) / by_patch.seconds
        return [
            {
                "dense cells/s": round(fast),
                "patch cells/s": round(slow),
                "ratio": fast / slow,
                "dense AUC": auc(tested.y, scorer.score_samples(tested)),
                "patch AUC": auc(tested.y, by_patch.answer),
            }
        ]


CASES = [dense_against_patches]
