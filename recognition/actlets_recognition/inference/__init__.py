"""Timelines and actlet detection."""
