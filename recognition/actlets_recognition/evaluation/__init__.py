"""Cross-validation on benchmark protocols."""
