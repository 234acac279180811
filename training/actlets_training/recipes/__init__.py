"""The registry of recipes. A recipe is a method to train a bank and to run it on a video."""

from dataclasses import dataclass
from importlib import import_module

from actlets_common.errors import ActletsError

from ..bank import Bank, BankError
from .protocols import Detector


@dataclass(frozen=True)
class Recipe:
    """Metadata of the sub-package of the same name.

    The sub-package provides `training.train_actlets` and `detector.create_detector`. Both are
    imported on use, so that running a bank does not load the training dependencies.
    """

    # The recognition channels that are used unless the user selects others.
    default_channels: tuple[str, ...]


RECIPES = {
    "best": Recipe(default_channels=("actlet", "fisher")),
    "paper": Recipe(default_channels=("actlet", "bof")),
}
DEFAULT_RECIPE = "best"


def validate_recipe(recipe: str) -> None:
    """Raise ActletsError unless `recipe` is a key of `RECIPES`."""
    if recipe not in RECIPES:
        raise ActletsError(f"unknown recipe {recipe!r}. Choose from: {', '.join(RECIPES)}.")


def validate_bank_recipe(bank: Bank) -> None:
    """Raise BankError unless `bank.recipe` is a key of `RECIPES`."""
    if bank.recipe not in RECIPES:
        raise BankError(
            f"{bank.source}: created by the recipe {bank.recipe!r}, which this version of actlets "
            "does not have. Upgrade actlets."
        )


def open_detector(bank: Bank) -> Detector:
    """Validate `bank` and create the detector of its recipe."""
    validate_bank_recipe(bank)
    return import_module(f".{bank.recipe}.detector", __name__).create_detector(bank)
