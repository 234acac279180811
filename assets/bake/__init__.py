"""Scripts that generate the bundled assets. `scripts/bake` runs them."""
