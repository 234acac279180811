"""Classifiers and the model file."""
