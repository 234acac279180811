"""Expansion of a configuration into clip specifications."""
