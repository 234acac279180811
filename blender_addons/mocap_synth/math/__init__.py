"""Batched vector, rotation and signal operations."""
