"""The dataset format and its readers."""
