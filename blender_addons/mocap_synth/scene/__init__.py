"""Scene description: camera, backdrop, lighting and occluders."""
