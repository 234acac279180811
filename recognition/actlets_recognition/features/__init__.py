"""Feature extraction: channels and their cache."""
