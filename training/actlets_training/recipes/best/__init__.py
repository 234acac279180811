"""The `best` recipe: a convolutional network whose outputs are actlets. See docs/best-recipe.md."""
