"""Rigged characters as arrays, and skinning."""
