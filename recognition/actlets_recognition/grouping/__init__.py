"""Grouping of clips by content, so that no copy or recording is on both sides of a split."""
