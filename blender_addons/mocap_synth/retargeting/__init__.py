"""Transfer of a motion to a character."""
