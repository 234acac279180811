"""Motion descriptors common to training and recognition."""
