"""Suggestions for a misspelt config key or asset name."""

from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher

from .introspection import list_section_keys

# Accepts one wrong character in a name of four, and rejects `height` for `lighting`.
_MIN_SIMILARITY = 0.75
_MIN_PREFIX_LENGTH = 3


def describe_unknown_key(location: Sequence[int | str], extra_keys: Iterable[str] = ()) -> str:
    """Return a message that names the key at `location`, and a similar key or else the valid ones.

    `extra_keys` are valid in addition to those of the key's section.
    """
    *section_path, name = key_path = list(map(str, location))
    sibling_keys = [*list_section_keys(section_path), *extra_keys]
    # Dotted keys by last component. The key may be in the wrong section; siblings have priority.
    valid_keys = {key: ".".join([*section_path, key]) for key in sibling_keys}
    for key in list_section_keys([]):
        valid_keys.setdefault(key, key)
        for subkey in list_section_keys([key]):
            valid_keys.setdefault(subkey, f"{key}.{subkey}")
    suggestion = valid_keys.get(find_similar_name(name.rpartition(".")[2], valid_keys) or "")
    message = f"unknown key '{'.'.join(key_path)}'."
    if suggestion:
        return f"{message} The nearest valid key is '{suggestion}'."
    section_suffix = f" of '{'.'.join(section_path)}'" if section_path else ""
    return f"{message} The valid keys{section_suffix} are {', '.join(sibling_keys)}."


def find_similar_name(name: str, candidates: Iterable[str]) -> str | None:
    """Return the first candidate that is most similar to `name`, or None if none is similar."""
    similarities = {
        candidate: _compute_similarity(name.lower().replace("-", "_"), candidate)
        for candidate in candidates
    }
    best_candidate = max(similarities, key=similarities.__getitem__)
    return best_candidate if similarities[best_candidate] >= _MIN_SIMILARITY else None


def _compute_similarity(name: str, candidate: str) -> float:
    """Return the edit similarity of `name` and `candidate`, in [0, 1].

    It is at least `_MIN_SIMILARITY` if one is a prefix or the last word of the other.
    """
    shorter_name, longer_name = sorted((name, candidate), key=len)
    edit_similarity = SequenceMatcher(None, name, candidate).ratio()
    is_prefix = len(shorter_name) >= _MIN_PREFIX_LENGTH and longer_name.startswith(shorter_name)
    is_word = longer_name.startswith(f"{shorter_name}_") or longer_name.endswith(f"_{shorter_name}")
    if is_prefix or is_word:
        return _MIN_SIMILARITY + (1 - _MIN_SIMILARITY) * edit_similarity
    return edit_similarity
