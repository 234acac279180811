"""Feature channels. Each public module here defines `create(options) -> Channel`."""

import importlib
import pkgutil
from collections.abc import Sequence

from actlets_common.errors import ActletsError

from ..clip import Clip
from .base import Arrays, Channel, ChannelOptions

__all__ = ["Arrays", "Channel", "ChannelOptions", "Clip", "create_channels", "list_channel_names"]


def list_channel_names() -> list[str]:
    """List the available channels without importing them."""
    names = (module.name for module in pkgutil.iter_modules(__path__))
    return sorted(name for name in names if name != "base" and not name.startswith("_"))


def create_channels(names: Sequence[str], options: ChannelOptions) -> list[Channel]:
    """Create one channel per distinct name, importing only the modules of those channels."""
    available_names = list_channel_names()
    choices = ", ".join(available_names)
    if not names:
        raise ActletsError(f"the list of channels is empty. Choose from: {choices}.")
    for name in names:
        if name not in available_names:
            raise ActletsError(f"unknown channel {name!r}. Choose from: {choices}.")
    modules = (importlib.import_module(f".{name}", __name__) for name in dict.fromkeys(names))
    return [module.create(options) for module in modules]
