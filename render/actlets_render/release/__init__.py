"""Building and verifying releases of a dataset. See docs/releases.md."""
