"""A network of three hidden layers that sees one cell."""

from functools import partial

from floodxai.learn.network_training import SCHEDULE, fit_network, search_space

__all__ = ["fit", "search_space"]

DEFAULTS = SCHEDULE | {"hidden": 64, "batch_size": 512}

fit = partial(fit_network, "dnn", DEFAULTS)
