"""A VGG-style convolutional network that sees a tile."""

from functools import partial

from floodxai.learn.network_training import SCHEDULE, fit_network, search_space

__all__ = ["fit", "search_space"]

DEFAULTS = SCHEDULE | {"hidden": 32, "channels": 16, "stages": (1, 2, 2)}

fit = partial(fit_network, "cnn", DEFAULTS)
