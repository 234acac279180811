"""The frame data of a BVH file. Rows are parsed lazily, because most are never sampled."""

import math
from pathlib import Path
from typing import NoReturn

import numpy as np

from ...errors import MotionError

MAX_VALUE = 1e9

_NUMERIC_CHARACTERS = b"0123456789.- \t\n"
_BATCH_ROW_COUNT = 256


class FrameTable:
    """Text `rows` of `column_count` values, read from `line_numbers` of the file at `path`."""

    def __init__(self, path: Path, line_numbers: list[int], rows: list[str], column_count: int):
        self._path = path
        self._line_numbers = line_numbers
        self._rows = rows
        self._column_count = column_count
        self._values = np.empty((len(rows), column_count))
        self._is_parsed = np.zeros(len(rows), bool)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, frame_indices: np.ndarray) -> np.ndarray:
        """Return the values (T, column_count) at `frame_indices` (T,)."""
        self.parse_rows(frame_indices)
        return self._values[frame_indices]

    def parse_rows(self, frame_indices: np.ndarray) -> None:
        """Parse and cache the rows at `frame_indices` (T,), or raise MotionError."""
        if unparsed_indices := np.unique(frame_indices[~self._is_parsed[frame_indices]]).tolist():
            try:
                values = np.loadtxt(
                    [self._rows[frame_index] for frame_index in unparsed_indices], ndmin=2
                )
            except ValueError:
                self._raise_parse_error(unparsed_indices)
            if values.shape[1] != self._column_count or not (np.abs(values) < MAX_VALUE).all():
                self._raise_parse_error(unparsed_indices)
            self._values[unparsed_indices], self._is_parsed[unparsed_indices] = values, True

    def validate_rows(self) -> None:
        """Validate the token count and the characters of every row, or raise MotionError.

        An invalid token of numeric characters, such as 1.2.3, raises only when its row is accessed.
        """
        for start_index in range(0, len(self._rows), _BATCH_ROW_COUNT):
            batch = self._rows[start_index : start_index + _BATCH_ROW_COUNT]
            if not _is_well_formed(batch, self._column_count):
                self.parse_rows(start_index + np.arange(len(batch)))

    def select_subtable(self, frame_indices: slice, column_count: int) -> "FrameTable":
        """Return a table of the first `column_count` columns of the rows `frame_indices`."""
        rows = [
            " ".join(row.split(None, column_count)[:column_count])
            for row in self._rows[frame_indices]
        ]
        return FrameTable(self._path, self._line_numbers[frame_indices], rows, column_count)

    def _raise_parse_error(self, frame_indices: list[int]) -> NoReturn:
        """Parse `frame_indices` token by token, to report the first invalid line number."""
        for frame_index in frame_indices:
            try:
                values = [
                    parse_number(token, "a value") for token in self._rows[frame_index].split()
                ]
                if len(values) != self._column_count:
                    raise ValueError(
                        f"{len(values)} values, but the skeleton has {self._column_count} channels"
                    )
            except ValueError as error:
                line_number = self._line_numbers[frame_index]
                raise MotionError(f"{self._path}: line {line_number}: {error}") from None
        raise MotionError(f"{self._path}: the frame data is not in decimal notation")


def split_frames(path: Path, text: str, first_line_number: int, column_count: int) -> FrameTable:
    """Split `text` into rows, each of which is validated only when it is accessed."""
    lines = enumerate(text.rstrip("\0\x1a \t\n").split("\n"), first_line_number)
    rows_by_line = {
        line_number: row for line_number, row in lines if row.lstrip()[:1] not in {"", "#", "/"}
    }
    if not rows_by_line:
        raise MotionError(f"{path}: the file contains no frames")
    return FrameTable(path, list(rows_by_line), list(rows_by_line.values()), column_count)


def parse_number(token: str, label: str) -> float:
    """Parse `token` as a float of magnitude below MAX_VALUE, or raise ValueError naming `label`."""
    try:
        value = float(token)
    except ValueError:
        value = math.nan
    if not abs(value) < MAX_VALUE:
        hint = " (use a point for decimals and spaces between values)" if "," in token else ""
        raise ValueError(
            f"{label} is {token[:40]!r}; expected a number of magnitude below {MAX_VALUE:g}{hint}"
        )
    return value


def _is_well_formed(rows: list[str], column_count: int) -> bool:
    """Return whether every row has `column_count` tokens of numeric characters only."""
    text = "\n".join(["", *rows]).encode()
    # Small values may have a negative exponent.
    non_numeric_characters = text.translate(None, _NUMERIC_CHARACTERS)
    if non_numeric_characters and len(non_numeric_characters) != text.count(b"e-"):
        return False
    is_token = np.frombuffer(text, np.uint8) > ord(" ")
    is_token_start = (is_token[1:] > is_token[:-1]).view(np.uint8)
    row_offsets = np.cumsum([0, *map(len, rows[:-1])]) + np.arange(len(rows))
    # Summing in uint8 is much faster. It wraps modulo 256, so the total is also checked.
    token_counts = np.add.reduceat(is_token_start, row_offsets, dtype=np.uint8)
    total_token_count = np.count_nonzero(is_token_start)
    return bool(
        (token_counts == column_count % 256).all() and total_token_count == len(rows) * column_count
    )
