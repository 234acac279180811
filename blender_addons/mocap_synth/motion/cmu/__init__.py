"""Identification of the trials of the CMU motion capture database."""
