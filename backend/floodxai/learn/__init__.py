"""Learners, validation and the model file."""
