"""Generates the bundled backgrounds."""
