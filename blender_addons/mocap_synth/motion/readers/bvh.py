"""The BVH reader: bvhtoolbox parses the hierarchy, and numpy parses the frames."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from itertools import count, islice
from pathlib import Path
from types import ModuleType
from typing import Any, TextIO

import numpy as np

from ...errors import MotionError
from ...math.rotations import (
    interpolate_quaternions,
    multiply_quaternions,
    normalize_vectors,
    rotate_vectors,
    to_matrix,
)
from ...math.signals import find_adjacent_frames
from .bvh_frames import FrameTable, parse_number, split_frames

MAX_BYTES = 512 * 2**20
MAX_HIERARCHY_BYTES = 2 * 2**20
MAX_JOINT_COUNT = 2000
MAX_NESTING_DEPTH = 200

_TYPICAL_HEADER_BYTES = 2**14
_CHANNELS = [axis + suffix for suffix in ("position", "rotation", "scale") for axis in "xyz"]
_HIERARCHY_PATTERN = re.compile(r"^\s*HIERARCHY\b", re.IGNORECASE | re.MULTILINE)
_MOTION_HEADER_PATTERN = re.compile(
    r"\bMOTION\s+Frames\s*:?\s*(\S+)\s+Frame\s*Time\s*:?\s*(\S+)", re.IGNORECASE
)
_COMMENT_PATTERN = re.compile(r"^[ \t]*(?:#|//).*", re.MULTILINE)
# A name extends to a brace or to the end of its line, so it may contain spaces and keywords.
_STATEMENT_PATTERN = re.compile(
    r"\b(ROOT|JOINT|End\s*Site)\b([^{}\n]*)|\b(OFFSET|CHANNELS)\b|([{}])|([^\s{}]+)", re.IGNORECASE
)


@dataclass(frozen=True)
class BvhHeader:
    """The part of a BVH file that precedes the frame data."""

    frame_count: int  # as declared
    frame_time: float  # seconds
    hierarchy: str  # the unparsed HIERARCHY section


@dataclass(frozen=True)
class BvhMotion:
    """A skeleton of J joints, including End Sites, and its frames. Parents precede children.

    Lengths and axes are those of the file.
    """

    names: tuple[str, ...]  # empty for an End Site
    parents: tuple[int, ...]
    offsets: np.ndarray  # (J, 3)
    channels: tuple[tuple[str, ...], ...]  # per joint, such as ("zrotation", "xrotation")
    values: FrameTable  # (frames, channels of all joints)
    frame_time: float  # seconds

    def compute_poses(self, frame_indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return world positions (T, J, 3) and rotations (T, J, 3, 3) at fractional indices."""
        previous_indices, next_indices, weights = find_adjacent_frames(
            frame_indices, len(self.values)
        )
        translations, quaternions = self._decode_channels(self.values[previous_indices])
        if weights.any():
            next_translations, next_quaternions = self._decode_channels(self.values[next_indices])
            translations += weights[:, None] * (next_translations - translations)
            quaternions = interpolate_quaternions(quaternions, next_quaternions, weights)
        return self._to_world_space(translations, to_matrix(quaternions))

    def compute_joint_trajectory(self, joint: int, frame_indices: slice) -> np.ndarray:
        """Return the world positions (T, 3) of `joint`, without parsing later joints' channels."""
        joint_slice, joint_channels = slice(joint + 1), self.channels[joint]
        # A joint's position does not depend on its own rotation.
        while joint_channels and not joint_channels[-1].endswith("position"):
            joint_channels = joint_channels[:-1]
        channels = (*self.channels[:joint], joint_channels)
        values = self.values.select_subtable(frame_indices, max(1, sum(map(len, channels))))
        skeleton = self.names[joint_slice], self.parents[joint_slice], self.offsets[joint_slice]
        partial_motion = BvhMotion(*skeleton, channels, values, self.frame_time)
        return partial_motion.compute_poses(np.arange(len(values)))[0][:, joint]

    def compute_rest_pose(self) -> tuple[np.ndarray, np.ndarray]:
        """Return world positions (1, J, 3) and rotations (1, J, 3, 3) with all angles zero."""
        translations, _ = self._decode_channels(self.values[np.array([-1])])
        return self._to_world_space(translations, np.tile(np.eye(3), (len(self.names), 1, 1, 1)))

    def _decode_channels(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return local translations (J, T, 3) and quaternions (J, T, 4), contiguous in time."""
        translations = np.repeat(self.offsets[..., None], len(rows), axis=2)
        for joint, position_axes, position_columns, base_offset in self._position_channels:
            translations[joint, position_axes] = (rows[:, position_columns] + base_offset).T
        columns, axes = self._rotation_channels
        # Each quaternion is divided by its cosine, so one tangent replaces a sine and a cosine.
        components = np.ones((4, *columns.shape, len(rows)))
        np.multiply(np.tan(rows.T * (np.pi / 360))[columns], axes, out=components[1:])
        first, second, third = components.transpose(1, 2, 3, 0)
        quaternions = multiply_quaternions(multiply_quaternions(first, second), third)
        return translations.swapaxes(1, 2), normalize_vectors(quaternions)

    @cached_property
    def _channel_columns(self) -> list[dict[str, int]]:
        """The column index of each channel, per joint."""
        indices = count()
        return [{channel: next(indices) for channel in channels} for channels in self.channels]

    @cached_property
    def _rotation_channels(self) -> tuple[np.ndarray, np.ndarray]:
        """The columns (3, J) and axes (xyz, 3, J, 1) of each joint's three Euler angles."""
        columns = np.zeros((3, len(self.names)), int)
        axes = np.zeros((3, *columns.shape, 1))
        for joint, joint_columns in enumerate(self._channel_columns):
            channels = (channel for channel in joint_columns if channel.endswith("rotation"))
            for angle_index, channel in enumerate(channels):
                columns[angle_index, joint] = joint_columns[channel]
                axes["xyz".index(channel[0]), angle_index, joint] = 1
        return columns, axes

    @cached_property
    def _position_channels(self) -> list[tuple[int, list[int], list[int], np.ndarray]]:
        """The (joint, axes, columns, base offset) of each joint that has position channels."""
        entries = []
        for joint, joint_columns in enumerate(self._channel_columns):
            if axes := [axis for axis in range(3) if _CHANNELS[axis] in joint_columns]:
                columns = [joint_columns[_CHANNELS[axis]] for axis in axes]
                entries.append(
                    (joint, axes, columns, self._infer_base_offset(joint, axes, columns))
                )
        return entries

    def _infer_base_offset(self, joint: int, axes: list[int], columns: list[int]) -> np.ndarray:
        """Return the joint's OFFSET if its position channels are relative to it, or else zeros.

        Most exporters write absolute positions; relative ones are small compared with the OFFSET.
        Up to the first branching joint, the OFFSET is only an initial position, and is ignored.
        """
        offset = self.offsets[joint, axes]
        if joint <= self._first_branching_joint:
            return np.zeros_like(offset)
        sampled_positions = self.values[np.arange(0, len(self.values), len(self.values) // 64 + 1)][
            :, columns
        ]
        return offset * (
            np.median(np.linalg.norm(sampled_positions, axis=1)) < 0.3 * np.linalg.norm(offset)
        )

    @cached_property
    def _first_branching_joint(self) -> int:
        child_counts = Counter(self.parents)
        return min((joint for joint in child_counts if child_counts[joint] > 1), default=0)

    def _to_world_space(
        self, translations: np.ndarray, rotations: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Apply forward kinematics in place to arrays (J, T, ...), and return them (T, J, ...)."""
        for joint, parent in enumerate(self.parents[1:], start=1):
            bone = rotate_vectors(rotations[parent], translations[joint])
            translations[joint] = translations[parent] + bone
            rotations[joint] = np.einsum("tij,tjk->tik", rotations[parent], rotations[joint])
        return translations.swapaxes(0, 1), rotations.swapaxes(0, 1)


def read_bvh(path: Path) -> BvhMotion:
    """Read a BVH file, or raise a MotionError that names the file and the cause."""
    with _open_bvh(path) as file:
        bvh, header = _parse_bvh(path, file.read())
        bvh.values.validate_rows()
        # Some exporters declare one frame too many or too few.
        if len(bvh.values) < header.frame_count - 1:
            raise ValueError(
                f"truncated: the header declares {header.frame_count} frames, "
                f"but the file contains {len(bvh.values)}"
            )
    return bvh


def read_bvh_header(path: Path) -> BvhHeader:
    """Read only the header of a BVH file, or raise a MotionError that names the file and cause."""
    with _open_bvh(path) as file:
        return _parse_header(_read_header_text(file))[0]


def read_bvh_prefix(path: Path, frame_count: int) -> tuple[BvhMotion, int]:
    """Read at least the first `frame_count` frames. Also return the declared frame count."""
    with _open_bvh(path) as file:
        text = _read_header_text(file) + file.readline()
        bvh, header = _parse_bvh(path, text + "".join(islice(filter(str.strip, file), frame_count)))
    return bvh, header.frame_count


def sample_bvh_frames(path: Path, sample_count: int) -> tuple[np.ndarray, int]:
    """Return evenly spaced frames (`sample_count`, channels), and the file's frame count."""
    with _open_bvh(path) as file:
        values = _parse_bvh(path, file.read())[0].values
    return values[np.arange(sample_count) * (len(values) - 1) // (sample_count - 1)], len(values)


def _read_header_text(file: TextIO) -> str:
    # Completing the last line prevents a truncated Frame Time value.
    text = file.read(_TYPICAL_HEADER_BYTES) + file.readline(100)
    return text if _MOTION_HEADER_PATTERN.search(text) else text + file.read(MAX_HIERARCHY_BYTES)


def _parse_bvh(path: Path, text: str) -> tuple[BvhMotion, BvhHeader]:
    """Parse the skeleton in `text`, and split its frames without validating them."""
    header, data_offset = _parse_header(text)
    names, parents, offsets, channels = zip(*_parse_joints(header.hierarchy), strict=True)
    values = split_frames(
        path,
        text[data_offset:],
        first_line_number=text.count("\n", 0, data_offset) + 1,
        column_count=sum(map(len, channels)),
    )
    return BvhMotion(names, parents, np.array(offsets), channels, values, header.frame_time), header


@contextmanager
def _open_bvh(path: Path) -> Iterator[TextIO]:
    """Open `path` as text, and convert an OSError or ValueError in the block to a MotionError."""
    try:
        if (byte_count := path.stat().st_size) > MAX_BYTES:
            raise ValueError(
                f"larger than the limit of {MAX_BYTES >> 20} MB, got {byte_count} bytes"
            )
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            yield file
    except OSError as error:
        raise MotionError(f"{path}: {error.strerror}") from error
    except ValueError as error:
        raise MotionError(f"{path}: {error}") from error


def _parse_header(text: str) -> tuple[BvhHeader, int]:
    """Return the header, and the offset in `text` at which the frame data starts."""
    prefix = text[:MAX_HIERARCHY_BYTES]
    if "\0" in prefix[:100]:
        raise ValueError("not UTF-8 or ASCII text; if it is a BVH file, save it as UTF-8")
    hierarchy_match = _HIERARCHY_PATTERN.search(prefix)
    if not hierarchy_match:
        raise ValueError("not a BVH file: it has no HIERARCHY section")
    motion_match = _MOTION_HEADER_PATTERN.search(prefix, hierarchy_match.end())
    if not motion_match:
        message = "no MOTION section with 'Frames:' and 'Frame Time:' follows the skeleton"
        if len(prefix) < len(text):
            message += f" within the limit of {MAX_HIERARCHY_BYTES >> 20} MB"
        raise ValueError(message)
    frame_time = parse_number(motion_match[2], "Frame Time")
    if not 1e-4 <= frame_time <= 2:
        raise ValueError(f"Frame Time is {motion_match[2]}; expected 0.0001 to 2 seconds per frame")
    frame_count = int(parse_number(motion_match[1], "Frames"))
    hierarchy = prefix[hierarchy_match.end() : motion_match.start()]
    return BvhHeader(frame_count, frame_time, hierarchy), motion_match.end()


@lru_cache(maxsize=128)  # recordings of one subject have the same hierarchy
def _parse_joints(hierarchy: str) -> list[tuple[str, int, list[float], tuple[str, ...]]]:
    """Return each joint's name, parent, offset and channels, in file order."""
    normalized_text, names = _normalize_hierarchy(hierarchy)
    roots = list(_import_bvhtoolbox_parser().Bvh(normalized_text).root.filter("JOINT"))
    if len(roots) != 1:
        raise ValueError(f"the file contains {len(roots)} skeletons; expected one ROOT")
    joints: list[tuple[str, int, list[float], tuple[str, ...]]] = []

    def visit_node(node: Any, parent: int) -> None:
        name, index = names[int(node.name)], len(joints)
        label = f"joint {name}" if name else "an End Site"
        tokens = [token for line in node.filter("OFFSET") for token in line.value[1:]]
        if len(tokens) != 3:
            raise ValueError(f"{label} needs one OFFSET of three numbers, got {len(tokens)} values")
        offset = [parse_number(token, f"OFFSET of {label}") for token in tokens]
        tokens = [token for line in node.filter("CHANNELS") for token in line.value[1:]] or ["0"]
        channels = tuple(token.lower() for token in tokens[1:])
        if tokens[0] != str(len(channels)) or len(set(channels) & set(_CHANNELS)) != len(channels):
            raise ValueError(f"{label} has invalid channels: CHANNELS {' '.join(tokens[:12])}")
        joints.append((name, parent, offset, channels))
        for child in node.filter("JOINT"):
            visit_node(child, index)

    visit_node(roots[0], -1)
    return joints


def _normalize_hierarchy(hierarchy: str) -> tuple[str, list[str]]:
    """Return the hierarchy in the only form that bvhtoolbox parses correctly, and the joint names.

    That form has one statement per line, and indices into the names instead of the names.
    """
    lines: list[str] = []
    names: list[str] = []
    depth = 0
    statements = _STATEMENT_PATTERN.findall(_COMMENT_PATTERN.sub("", hierarchy))
    for joint_keyword, name, keyword, brace, token in statements:
        previous_keyword = lines[-1].split()[0] if lines else ""
        if (previous_keyword == "JOINT") != (brace == "{"):
            raise ValueError(
                f"a brace is missing or misplaced near joint {_get_last_joint_name(names)}"
            )
        if joint_keyword:
            lines.append(f"JOINT {len(names)}")
            names.append("" if joint_keyword.lower().startswith("end") else name.strip())
        elif token and previous_keyword in {"OFFSET", "CHANNELS"} and len(lines[-1]) < 1000:
            lines[-1] += f" {token}"
        elif token:
            raise ValueError(f"unexpected {token[:40]!r} near joint {_get_last_joint_name(names)}")
        else:
            lines.append(brace or keyword.upper())
            depth += (brace == "{") - (brace == "}")
        if depth < 0:
            break
        if depth > MAX_NESTING_DEPTH or len(names) > MAX_JOINT_COUNT:
            raise ValueError(
                f"exceeds the limit of {MAX_JOINT_COUNT} joints or "
                f"{MAX_NESTING_DEPTH} nesting levels"
            )
    if depth:
        raise ValueError("the HIERARCHY section has unbalanced braces")
    return "\n".join(lines), names


def _get_last_joint_name(names: list[str]) -> str:
    return next((name for name in reversed(names) if name), "(none yet)")


@cache
def _import_bvhtoolbox_parser() -> ModuleType:
    """Import only `bvhtoolbox.bvh`: its package needs pkg_resources, which setuptools removed."""
    package = find_spec("bvhtoolbox")
    spec = package and PathFinder.find_spec("bvhtoolbox.bvh", package.submodule_search_locations)
    if not spec or not spec.loader:
        raise ModuleNotFoundError("No module named 'bvhtoolbox'", name="bvhtoolbox")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
