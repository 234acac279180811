"""Training data: joint trajectories and the hold-out split."""
