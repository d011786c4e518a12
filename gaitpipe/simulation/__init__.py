"""Simulated 3-D walkers: the sample videos, test footage, and the built-in model's training set."""
