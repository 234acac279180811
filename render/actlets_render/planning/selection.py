"""Discovery of motion files, and their filtering by the config's patterns."""

from collections.abc import Collection
from fnmatch import fnmatchcase
from pathlib import Path

import actlets_assets
from mocap_synth.motion.cmu.identification import identify_cmu_file

from ..config.loading import ConfigError
from ..config.schema import RenderConfig
from .motion_files import PathMatcher, get_relative_path, get_root_directory, list_motions
from .motion_index import contains_phrase, describe_motions

# By config key, the end of the message "no motion in DIRECTORY ...".
_NO_MATCH_MESSAGES = {
    "select": "has a file name that matches '{}'. To search descriptions, use `mentions`.",
    "subjects": "belongs to CMU subject {}. A file is identified by its content.",
    "mentions": "mentions '{}'.",
}
_NO_INDEX_HINT = " No index.csv describes the motions, so only their file names were searched."


def get_motions_root(config: RenderConfig) -> Path:
    """Return the absolute path of the motions directory, or of the single motion file."""
    return Path(config.motions or actlets_assets.STARTER_MOTION_DIRECTORY).absolute()


def find_motions(config: RenderConfig) -> dict[str, Path]:
    """Find the selected BVH files, keyed by the prefix of their clip IDs."""
    root_path = get_motions_root(config)
    motion_paths = list_motions(root_path)
    selected_paths = _filter_motions(config, motion_paths.values(), root_path)
    return {id_prefix: path for id_prefix, path in motion_paths.items() if path in selected_paths}


def match_overrides(config: RenderConfig) -> dict[str, set[Path]]:
    """Map each key of `overrides` to the files that it matches, or raise ConfigError.

    An override may match a motion that the config does not select.
    """
    if not config.overrides:
        return {}
    root_path = get_motions_root(config)
    matcher = _create_matcher(list_motions(root_path).values(), root_path)
    asset_paths = list(map(Path, [*config.characters, *config.backgrounds]))
    matches = {}
    for pattern in config.overrides:
        motion_paths = matcher.find_closest(pattern)
        if len(motion_paths) > 1:
            raise ConfigError(f"overrides: {matcher.describe_ambiguity(pattern, motion_paths)}")
        matching_asset_paths = [path for path in asset_paths if _matches_asset(path, pattern)]
        matches[pattern] = {
            *(motion_paths or matcher.match_wildcards(pattern)),
            *matching_asset_paths,
        }
        if not matches[pattern]:
            raise ConfigError(
                "overrides: no motion, character or background has a file name that matches "
                f"'{pattern}'"
            )
    return matches


def _create_matcher(paths: Collection[Path], root_path: Path) -> PathMatcher[Path]:
    directory = get_root_directory(root_path)
    return PathMatcher({path: get_relative_path(path, directory) for path in paths})


def _matches_asset(path: Path, pattern: str) -> bool:
    """Test whether the file name of `path` matches `pattern`.

    A wildcard pattern without a suffix, such as `*`, matches only motions.
    """
    return pattern in (path.name, path.stem) or (
        "." in pattern and fnmatchcase(path.name.lower(), pattern.lower())
    )


def _match_selection(
    config: RenderConfig, paths: Collection[Path], root_path: Path
) -> dict[str, set[Path]]:
    if not config.select:
        return {}
    matcher = _create_matcher(paths, root_path)
    return {
        pattern: set(matcher.find_all(pattern) or matcher.match_wildcards(pattern))
        for pattern in config.select
    }


def _match_subjects(config: RenderConfig, paths: Collection[Path]) -> dict[str, set[Path]]:
    if not config.subjects:
        return {}
    subjects = {path: int(match.subject) for path in paths if (match := identify_cmu_file(path))}
    matches = {}
    for subject_range in config.subjects:
        bounds = list(map(int, subject_range.split("-")))
        matches[subject_range] = {
            path for path, subject in subjects.items() if bounds[0] <= subject <= bounds[-1]
        }
    return matches


def _filter_motions(config: RenderConfig, paths: Collection[Path], root_path: Path) -> set[Path]:
    """Return the paths that match at least one term of every filter that is set."""
    descriptions = describe_motions(paths, root_path) if config.mentions else {}
    filters = {
        "select": _match_selection(config, paths, root_path),
        "subjects": _match_subjects(config, paths),
        "mentions": {
            phrase: {path for path in paths if contains_phrase(descriptions[path], phrase)}
            for phrase in config.mentions
        },
    }
    active_filters = {key: matches for key, matches in filters.items() if matches}
    selected_paths = set(paths)
    for key, matches in active_filters.items():
        if unmatched_terms := [term for term in matches if not matches[term]]:
            cause = _NO_MATCH_MESSAGES[key].format(unmatched_terms[0])
            if key == "mentions" and all(text == path.stem for path, text in descriptions.items()):
                cause += _NO_INDEX_HINT
            raise ConfigError(f"{key}: no motion in {root_path} {cause}")
        selected_paths &= set().union(*matches.values())
    if not selected_paths:
        conditions = (f"{key} [{', '.join(terms)}]" for key, terms in active_filters.items())
        raise ConfigError(f"no motion in {root_path} matches {' and '.join(conditions)} together.")
    return selected_paths
