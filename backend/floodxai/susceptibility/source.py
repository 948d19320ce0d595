"""Samples for the tools that take either rasters with an inventory, or a ready table."""

from functools import partial

from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.susceptibility import sampling
from floodxai.susceptibility.choice import chosen_factors
from floodxai.susceptibility.inventory import read_inventory
from floodxai.susceptibility.parameters import SampleSource
from floodxai.susceptibility.sampling import Samples
from floodxai.susceptibility.stack import open_stack, reference_grid


def open_samples(p: SampleSource, until: float, paper: bool = False) -> tuple[Samples, Samples]:
    """The labelled samples, and samples of the whole area. Progress runs up to ``until``."""
    if bool(p.table) == bool(p.inventory) or (p.table and (p.dem or p.factor_stack)):
        raise InputError("Give either a DEM with a flood inventory, or a sample table.")
    if p.table:
        from floodxai.susceptibility.sample_table import read_samples

        samples = sampling.described(read_samples(p.table, p))
        return samples, samples
    inventory = read_inventory(p, reference_grid(p))
    choose = partial(chosen_factors, p=p, paper=paper)
    stack = open_stack(p, choose, p.river_area, (0, until))
    with feedback.step("Drawing samples", until, until):
        complete = sampling.complete_cells(stack)
        samples = sampling.draw_samples(stack, complete, inventory.labels, p.samples, p.seed)
        area = sampling.draw_area(stack, complete, p.seed)
    return sampling.described(samples), area
