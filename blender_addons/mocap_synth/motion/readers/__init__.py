"""Motion file readers, one per format."""
