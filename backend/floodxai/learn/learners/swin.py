"""A Swin Transformer that sees a tile."""

from functools import partial

from floodxai.learn.network_training import SCHEDULE, fit_network, search_space

__all__ = ["fit", "search_space"]

DEFAULTS = SCHEDULE | {"hidden": 32, "channels": 32, "stages": (2, 2)}

fit = partial(fit_network, "swin", DEFAULTS)
