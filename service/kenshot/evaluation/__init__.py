"""Measures a model on labelled sets: scenarios, baselines, metrics and plots."""
