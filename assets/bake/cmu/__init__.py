"""Generation of the table that identifies CMU trials."""
