"""Execution of a render plan."""
