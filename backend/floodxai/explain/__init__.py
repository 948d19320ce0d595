"""Explanations: how much each feature adds to a prediction."""

from floodxai.explain.explanation import Explanation

__all__ = ["Explanation"]
