"""The licence and attribution of every rendered asset. No licence is inferred for a user's file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PureWindowsPath
from typing import Any

import actlets_assets
from actlets_common.downloads.catalogue import find_dataset
from actlets_common.io.checksums import compute_checksum, compute_checksum_or_empty
from mocap_synth.motion.cmu.identification import identify_cmu_file

from ..config.loading import ConfigError
from ..dataset.reader import Dataset
from ..dataset.records import Clip
from ..planning.motion_files import PathMatcher, list_motions
from .about import About, LicenceTerms
from .splits import get_motion_name

# The values of `known_from` in credits.json.
SOURCE_BUNDLED = "actlets"
SOURCE_CMU = "CMU's data"
SOURCE_PUBLISHER = "publisher"

_STARTER_MOTION_TERMS = LicenceTerms(
    licence="GPL-3.0-or-later", credit="Synthetic; computed by the actlets project."
)


@dataclass(frozen=True, order=True)
class Credit:
    """The terms of one asset. The last three fields are empty if no terms are declared."""

    name: str
    checksum: str  # SHA-256 of a motion or of a user's file, otherwise empty
    licence: str = ""
    attribution: str = ""
    source: str = ""  # the origin of the terms: one of the SOURCE_ constants


type CreditsByCategory = Mapping[str, Sequence[Credit]]


def collect_credits(dataset: Dataset, about: About) -> CreditsByCategory:
    """Collect the credits of the `motions`, `characters` and `backgrounds` that the clips use."""
    return {
        "motions": _collect_motion_credits(dataset, about.motions),
        "characters": _collect_asset_credits(
            dataset, "character", actlets_assets.list_characters(), about.characters
        ),
        "backgrounds": _collect_asset_credits(
            dataset, "background", actlets_assets.list_backgrounds(), about.backgrounds
        ),
    }


def describe_unconfirmed_trials(dataset: Dataset, motion_credits: Sequence[Credit]) -> str | None:
    """Explain why motions with CMU's names, in records from before 0.3, lack CMU's terms."""
    unlicensed_names = {credit.name for credit in motion_credits if not credit.licence}
    trial_names = unlicensed_names.intersection(
        clip.motion
        for clip in dataset.clips
        if not clip.has_motion_identity() and clip.get_subject()
    )
    if not (trial_names and (motions_path := _get_motions_path(dataset))):
        return None
    return (
        f"{motions_path} has no file that identifies {len(trial_names)} of the motions as CMU "
        f"trials, such as {min(trial_names)}. If they are CMU's, restore the files that were "
        "rendered to that path, and build the release in a new directory."
    )


def serialize_credits(credits: CreditsByCategory) -> dict[str, list[dict[str, str]]]:
    """Convert `credits` to the content of credits.json."""
    return {
        category: [
            {
                "name": credit.name,
                "sha256": credit.checksum,
                "licence": credit.licence,
                "credit": credit.attribution,
                "known_from": credit.source,
            }
            for credit in entries
        ]
        for category, entries in credits.items()
    }


def _collect_motion_credits(
    dataset: Dataset, declared_terms: Mapping[str, LicenceTerms]
) -> list[Credit]:
    starter_checksums = set(
        map(compute_checksum, actlets_assets.STARTER_MOTION_DIRECTORY.glob("*.bvh"))
    )
    cmu_entry = find_dataset("cmu")
    cmu_terms = LicenceTerms(licence=cmu_entry.terms, credit=cmu_entry.credit)
    clips_by_motion = {
        (get_motion_name(clip), clip.motion_checksum): clip for clip in dataset.clips
    }
    cmu_checksums = _find_cmu_checksums(dataset, list(clips_by_motion.values()))
    terms_by_path = _match_motion_terms(dataset.clips, declared_terms)
    credits = []
    for (name, checksum), clip in clips_by_motion.items():
        terms, source = terms_by_path.get(clip.get_motion_path()), SOURCE_PUBLISHER
        if checksum in starter_checksums:
            terms, source = _STARTER_MOTION_TERMS, SOURCE_BUNDLED
        elif not terms and checksum in cmu_checksums:
            terms, source = cmu_terms, SOURCE_CMU
        credits.append(_build_credit(name, checksum, terms, source))
    return sorted(credits)


def _find_cmu_checksums(dataset: Dataset, clips: Sequence[Clip]) -> set[str]:
    """Return the checksums of the motions that are identified CMU trials.

    A record from before 0.3 is identified from its file, if that is still in `motions`.
    """
    checksums = {clip.motion_checksum for clip in clips if getattr(clip, "cmu_trial", "")}
    stems = {clip.motion for clip in clips if not clip.has_motion_identity()}
    if not (stems and (motions_path := _get_motions_path(dataset))):
        return checksums
    try:
        paths = list_motions(motions_path).values()
    except ConfigError, OSError:
        return checksums
    for path in paths:
        if path.stem in stems and (match := identify_cmu_file(path)) and match.trial:
            checksums.add(compute_checksum_or_empty(path))
    return checksums - {""}


def _get_motions_path(dataset: Dataset) -> Path | None:
    """Return the path in the config's `motions`, or None for the bundled motions."""
    value = dataset.header.config.get("motions")
    return dataset.directory / value if value and isinstance(value, str) else None


def _match_motion_terms(
    clips: Sequence[Clip], declared_terms: Mapping[str, LicenceTerms]
) -> dict[str, LicenceTerms]:
    """Map relative paths to the terms of their id, or else of the last matching pattern."""
    matcher = PathMatcher({path: path for path in map(Clip.get_motion_path, clips)})
    terms_by_id: dict[str, LicenceTerms] = {}
    terms_by_pattern: dict[str, LicenceTerms] = {}
    for key, terms in declared_terms.items():
        if len(paths := matcher.find_closest(key)) > 1:
            raise ConfigError(f"--about: motions: {matcher.describe_ambiguity(key, paths)}")
        if paths:
            terms_by_id[paths[0]] = terms
        elif paths := matcher.match_wildcards(key):
            terms_by_pattern |= dict.fromkeys(paths, terms)
        else:
            raise _create_unmatched_error("motions", key)
    return terms_by_pattern | terms_by_id


def _create_unmatched_error(category: str, key: str) -> ConfigError:
    return ConfigError(
        f"--about: none of the dataset's {category} has a file name that matches {key!r}"
    )


def _collect_asset_credits(
    dataset: Dataset,
    manifest_key: str,
    bundled_assets: Mapping[str, Any],
    declared_terms: Mapping[str, LicenceTerms],
) -> list[Credit]:
    """Collect the credits for `manifest_key`, which is "character" or "background"."""
    category = f"{manifest_key}s"
    config_entries = map(str, dataset.header.config.get(category) or ())
    user_paths = [PureWindowsPath(entry) for entry in config_entries if entry not in bundled_assets]
    user_file_names = {path.stem: path.name for path in user_paths}
    used_assets = {
        (getattr(clip, manifest_key), str(clip.inputs.get(manifest_key, "")))
        for clip in dataset.clips
    }
    matcher = _TermsMatcher(category, declared_terms)
    credits = []
    for name, checksum in used_assets:
        terms, source = matcher.match_file(user_file_names.get(name, f"{name}.")), SOURCE_PUBLISHER
        # A user's file, such as city.hdr, may have the name of a bundled asset.
        if name in bundled_assets and name not in user_file_names and not checksum:
            entry = bundled_assets[name]
            terms = LicenceTerms(licence=entry["licence"], credit=entry["credit"])
            source = SOURCE_BUNDLED
        credits.append(_build_credit(name, checksum, terms, source))
    for file_name in user_file_names.values():
        matcher.match_file(file_name)  # Terms may name a configured file that no clip uses.
    matcher.validate_all_matched()
    return sorted(credits)


def _build_credit(name: str, checksum: str, terms: LicenceTerms | None, source: str) -> Credit:
    if not terms:
        return Credit(name, checksum)
    return Credit(name, checksum, terms.licence, terms.credit, source)


class _TermsMatcher:
    """Matches file names against the publisher's terms for one asset category."""

    def __init__(self, category: str, declared_terms: Mapping[str, LicenceTerms]):
        self._category = category
        self._declared_terms = declared_terms
        self._unmatched_keys = set(declared_terms)
        self._patterns = [key for key in declared_terms if set(key) & set("*?[")]
        self._keys_by_name = {key.casefold(): key for key in declared_terms}

    def match_file(self, file_name: str) -> LicenceTerms | None:
        """Return the terms of the exact name if declared, else of the last matching pattern."""
        names = (file_name.rpartition(".")[0].casefold(), file_name.casefold())
        keys = [
            pattern
            for pattern in self._patterns
            if any(fnmatchcase(name, pattern.casefold()) for name in names)
        ]
        keys += [self._keys_by_name[name] for name in names if name in self._keys_by_name]
        self._unmatched_keys -= set(keys)
        return self._declared_terms[keys[-1]] if keys else None

    def validate_all_matched(self) -> None:
        """Raise ConfigError if a declared name or pattern has matched no file."""
        if self._unmatched_keys:
            raise _create_unmatched_error(self._category, min(self._unmatched_keys))
