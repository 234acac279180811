"""Resolution of the user's options to a bank and a list of channels."""

from collections.abc import Sequence
from pathlib import Path

from actlets_common.errors import ActletsError
from actlets_training.bank import Bank
from actlets_training.recipes import DEFAULT_RECIPE, RECIPES, validate_bank_recipe, validate_recipe

from .channels import Channel, ChannelOptions, create_channels


def resolve_bank(bank: Bank | str | Path | None, recipe: str | None) -> Bank:
    """Load `bank` and check it against `recipe`, or load the pretrained bank if `bank` is None."""
    if bank is None:
        recipe = recipe or DEFAULT_RECIPE
        validate_recipe(recipe)
        return Bank.pretrained(recipe)
    bank = bank if isinstance(bank, Bank) else Bank.load(Path(bank))
    validate_bank_recipe(bank)
    if recipe not in (None, bank.recipe):
        raise ActletsError(
            f"{bank.source}: its recipe is {bank.recipe!r}, not {recipe!r}. Omit --recipe."
        )
    return bank


def resolve_channels(
    names: str | Sequence[str] | None = None,
    *,
    recipe: str | None = None,
    bank: Bank | str | Path | None = None,
    appearance_model: str | None = None,
) -> list[Channel]:
    """Create the channels in `names`, or the default channels of the bank's recipe.

    A string is split at commas and whitespace.
    """
    if isinstance(names, str):
        names = names.lower().replace(",", " ").split()
    bank = resolve_bank(bank, recipe)
    if names is None:
        names = RECIPES[bank.recipe].default_channels
    if appearance_model is not None and "appearance" not in names:
        raise ActletsError(
            "--appearance-model has no effect unless --channels includes appearance, "
            f"got {','.join(names)!r}."
        )
    return create_channels(names, ChannelOptions(bank, appearance_model))
