"""Simulated inputs for every workflow."""
