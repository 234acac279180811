"""Deterministic random draws, each seeded by its own key."""

import colorsys
import random
from collections.abc import Sequence
from typing import Self

DECIMAL_COUNT = 4


class RandomDraws:
    """A namespace of draws. Each is independent, so changing one setting changes no other draw.

    The seed of a draw is the `repr` of the namespace's key followed by the draw's `name`. Those
    strings are therefore part of the dataset format: changing one changes the rendered clips.
    """

    def __init__(self, *key: int | str):
        self._key = key

    def create_child(self, *key: int | str) -> Self:
        """Return the nested namespace `key`."""
        return type(self)(*self._key, *key)

    def draw_fraction(self, name: str) -> float:
        """Draw uniformly from [0, 1)."""
        # String seeding and random() are guaranteed to be stable across Python versions.
        return random.Random(repr((*self._key, name))).random()

    def draw_float(self, name: str, bounds: tuple[float, float]) -> float:
        """Draw uniformly from `bounds`, rounded to DECIMAL_COUNT decimals."""
        lower_bound, upper_bound = bounds
        # Most settings are constants, and seeding a generator is the main cost of a draw.
        fraction = self.draw_fraction(name) if lower_bound != upper_bound else 0.0
        return round(lower_bound + fraction * (upper_bound - lower_bound), DECIMAL_COUNT)

    def draw_integer(self, name: str, bounds: tuple[int, int]) -> int:
        """Draw uniformly from `bounds`, both inclusive."""
        return self.draw_item(name, range(bounds[0], bounds[1] + 1))

    def draw_item[T](self, name: str, items: Sequence[T]) -> T:
        """Draw one of `items` uniformly."""
        return items[int(self.draw_fraction(name) * len(items)) if len(items) > 1 else 0]

    def draw_colour(self, name: str) -> list[float]:
        """Draw an sRGB colour with components in [0, 1], avoiding extreme saturation and value."""
        hue, saturation, value = (self.draw_fraction(f"{name} {channel}") for channel in "hsv")
        colour = colorsys.hsv_to_rgb(hue, 0.85 * saturation, 0.15 + 0.75 * value)
        return [round(component, DECIMAL_COUNT) for component in colour]
