"""The static dataset viewer."""
