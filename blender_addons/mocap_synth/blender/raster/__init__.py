"""The raster engine and the ground-truth passes."""
