"""Role and side hints from joint names, across naming schemes."""

import re
import unicodedata
from functools import lru_cache

_ROLE_PATTERNS = {
    "shoulder": r"upper ?arm|up ?arm|arm upper|shldr|humerus|(?<!fore )(?<!lower )\barm$|shoulder",
    "elbow": r"fore ?arm|lower ?arm|low ?arm|arm lower|elbow|radius",
    "wrist": r"wrist|hand$",
    "hip": r"up ?leg|upper ?leg|leg upper|thigh|femur|hip$",
    "knee": r"knee|shin|calf|tibia|lower ?leg|low ?leg|leg lower|(?<!up )(?<!upper )\bleg$",
    "ankle": r"ankle|foot$",
    "spine": r"spine",
    "neck": r"neck",
    "head": r"head$",
    "eye": r"\beye$",
    "thumb": r"thumb|finger 0\b",
    # Joints that only distribute twist along a limb.
    "twist": r"twist|roll",
    # Branches that can be as long as a limb, but are not limbs.
    "accessory": r"\b(hair\w*|braids?|(pony|pig|twin)?tails?|skirt|dress|coat|cape|cloak|cloth"
    r"|wings?|prop|weapon|sword|staff|ik|pole|target|sec|髪|尾|羽)\b",
}
_SIDE_TOKENS = {
    "left": "left",
    "l": "left",
    "right": "right",
    "r": "right",
    "左": "left",
    "右": "right",
}
_SIDE_PREFIX_PATTERN = re.compile(
    r"\b(left|right|[lr](?=femur|tibia|foot|humerus|radius|wrist|hand|thumb|hip|knee|ankle"
    r"|elbow|shoulder|collar|clavicle|thigh|shin|toe))"
)


@lru_cache(maxsize=4096)
def parse_side(name: str) -> str | None:
    """Return "left" or "right", or None if the joint `name` has no side token."""
    sides = (_SIDE_TOKENS[token] for token in _tokenize_name(name) if token in _SIDE_TOKENS)
    return next(sides, None)


@lru_cache(maxsize=16384)
def matches_role(name: str, role: str) -> bool:
    """Return whether a naming scheme uses `name` for `role`. Schemes conflict, so it is a hint."""
    text = " ".join(token for token in _tokenize_name(name) if token not in _SIDE_TOKENS)
    return bool(re.search(_ROLE_PATTERNS[role], text))


@lru_cache(maxsize=4096)
def _tokenize_name(name: str) -> tuple[str, ...]:
    """Split "mixamorig:LeftUpLeg" into ("left", "up", "leg")."""
    name = unicodedata.normalize("NFKC", name)
    tokens = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W_]", name.rpartition(":")[2])
    return tuple(_SIDE_PREFIX_PATTERN.sub(r"\1 ", " ".join(tokens).lower()).split())
