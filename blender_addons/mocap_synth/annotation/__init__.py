"""Ground truth computed from scene geometry."""
