"""Infrastructure that the other packages share."""
