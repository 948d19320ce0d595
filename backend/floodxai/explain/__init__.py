"""Attributions: how much each feature adds to a prediction."""
