"""Partitioning of a render plan across the jobs of a job array."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from actlets_common.errors import ActletsError


@dataclass(frozen=True)
class Shard:
    """One of `count` partitions. `index` is taken modulo `count`, so it may start at 0 or 1."""

    index: int = 0
    count: int = 1

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse the I/N value of `--shard`."""
        if match := re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text):
            index, count = int(match[1]), int(match[2])
            if count > 0 and index <= count:
                return cls(index, count)
        raise ActletsError(
            f"--shard {text}: expected I/N, such as 3/8, with I from 0 to N-1 or from 1 to N"
        )

    def select_items[T](self, items: Sequence[T]) -> Sequence[T]:
        """Return this shard's items, assigned round-robin."""
        return items[self.index % self.count :: self.count]
