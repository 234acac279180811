"""Text formatting for messages."""

import re

# C0 and C1 controls except the line feed, line separators, bidirectional controls, and the lone
# surrogates that represent undecodable bytes in a file name.
_CONTROL_PATTERN = re.compile(
    r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def escape_controls(text: str, *, multiline: bool = False) -> str:
    """Replace the characters that a terminal would interpret by Python's escape notation.

    Line feeds are preserved only if `multiline`.
    """
    escaped_text = _CONTROL_PATTERN.sub(lambda match: ascii(match[0])[1:-1], text)
    return escaped_text if multiline else escaped_text.replace("\n", r"\n")


def escape_surrogates(name: str) -> str:
    """Escape the lone surrogates that represent undecodable bytes in a file or directory name."""
    return name.encode(errors="backslashreplace").decode()


def format_count(count: int, noun: str) -> str:
    """Format `count` with the singular or plural of `noun`, as in "1 clip" and "2,548 clips"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
