"""The onset of the spring rise: the rule that finds it, and models that forecast and explain it."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
