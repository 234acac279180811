"""Generates the starter motions."""
