"""Terminal output: the console for messages and progress bars, and escaping of standard streams."""

import sys
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any, TextIO

from .text import escape_controls

if TYPE_CHECKING:
    from rich.console import Console


@cache
def get_console() -> Console:
    """Return the console shared by messages and progress bars, so that messages print above bars.

    It bypasses `escape_standard_streams`, so callers must apply `escape_controls` to their text.
    """
    from rich.console import Console  # Slow to import, and --help does not need it.

    # It resolves sys.stderr on every write. File names must not be parsed as markup or wrapped.
    return Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


class _EscapingStream:
    """A proxy for a text stream that writes control characters as escape notation."""

    def __init__(self, stream: TextIO) -> None:
        # rich writes to this attribute, so its own escape sequences reach the terminal.
        self.rich_proxied_file = stream

    def write(self, text: str) -> int:
        self.rich_proxied_file.write(escape_controls(text, multiline=True))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.rich_proxied_file, name)


def escape_standard_streams() -> None:
    """Escape control characters in all output of the process, including usage errors.

    JSON is unaffected, because `json.dumps` writes only printable ASCII.
    """
    for name in ("stdout", "stderr"):
        if (stream := getattr(sys, name)) is not None:  # None if the descriptor is closed.
            setattr(sys, name, _EscapingStream(stream))
