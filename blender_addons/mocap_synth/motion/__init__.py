"""Reading and normalization of motion capture."""
