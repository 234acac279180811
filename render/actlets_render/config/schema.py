"""The schema of the render configuration.

Field names are the keys of the YAML file and of `config` in dataset.json, so renaming a field
changes both formats. Field docstrings are the reference table in docs/config.md.
"""

import re
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

import actlets_assets
from mocap_synth.skeleton.limbs import MAPPABLE_JOINTS
from mocap_synth.spec import VIEW_AZIMUTHS

from ..dataset.limits import MAX_FRAME_SIDE

_BOOLEAN_PROBABILITIES = {"true": 1, "yes": 1, "on": 1, "false": 0, "no": 0, "off": 0}


def _parse_list(value: Any) -> Any:
    """Convert `a` to [a] and `a, b` to [a, b]. A path, recognized by its suffix, is not split."""
    if isinstance(value, str):
        return [value] if re.search(r"\.[a-zA-Z]", value) else re.split(r"\s*,\s*", value)
    return [value] if isinstance(value, int | float) else value


def _remove_duplicates(items: list[Any]) -> list[Any]:
    return list(dict.fromkeys(items))


def _to_lowercase(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _parse_range(value: Any) -> Any:
    bounds = value if isinstance(value, list | tuple) else [value]
    if len(bounds) not in (1, 2):
        raise ValueError(f"expected one number or a range [min, max], got {len(bounds)} values")
    return bounds[0], bounds[-1]


def _validate_range(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError(f"expected a range [min, max] with min <= max, got {list(bounds)}")
    return bounds


def _parse_probability(value: Any) -> Any:
    return _BOOLEAN_PROBABILITIES.get(str(value).lower(), value)


def _validate_view(view: str) -> str:
    if view not in VIEW_AZIMUTHS and not re.fullmatch(r"[-+]?\d{1,3}(\.\d+)?", view):
        raise ValueError(f"expected one of {', '.join(VIEW_AZIMUTHS)}, or an angle in degrees")
    return view


def _normalize_subject_range(text: str) -> str:
    match = re.fullmatch(r"#?(\d{1,3})(?:\s*[-\u2013]\s*(\d{1,3}))?", text)
    if not match:
        raise ValueError("expected a CMU subject number, such as 13, or a range, such as 5-9")
    return "-".join(str(number) for number in sorted(map(int, filter(None, match.groups()))))


type CaseInsensitive[T] = Annotated[T, BeforeValidator(_to_lowercase)]
type UniqueList[T] = Annotated[
    list[T], BeforeValidator(_parse_list), AfterValidator(_remove_duplicates)
]
type Range[T] = Annotated[
    tuple[T, T], BeforeValidator(_parse_range), AfterValidator(_validate_range)
]
type NameList = UniqueList[Annotated[str, Field(min_length=1)]]
type Probability = Annotated[float, Field(ge=0, le=1), BeforeValidator(_parse_probability)]
type Degrees = Annotated[float, Field(ge=-360, le=360)]
type FrameSide = Annotated[int, Field(ge=16, le=MAX_FRAME_SIDE)]


class ConfigSection(BaseModel):
    """An immutable YAML mapping that rejects unknown keys and treats null as the default."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        validate_default=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _remove_null_values(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        return {
            key: value
            for key, value in values.items()
            if value is not None or key not in cls.model_fields
        }


class CameraConfig(ConfigSection):
    """The `camera` section."""

    motion: UniqueList[CaseInsensitive[Literal["still", "pan", "track", "handheld"]]] = Field(
        default=["pan"], min_length=1
    )
    """`pan` rotates at a fixed position, `track` follows the character, `handheld` adds shake."""
    framing: UniqueList[CaseInsensitive[Literal["body", "upper_body", "head", "legs"]]] = Field(
        default=["body"], min_length=1
    )
    """The body region that is kept in the frame. All values except `body` are close-ups."""
    fill: Range[Annotated[float, Field(ge=0.05, le=4)]] = (0.9, 0.9)
    """The maximum fraction of the frame that the framed region fills. Above 1 it is cropped."""
    azimuth: Range[Degrees] = (0, 0)
    """Degrees added to the view, towards the character's left."""
    elevation: Range[Annotated[float, Field(ge=-30, le=85)]] = (6, 6)
    """Degrees above the character."""
    distance: Range[Annotated[float, Field(ge=0.5, le=200)]] | None = None
    """Metres from the centre of the character's path. It replaces `fill`."""
    focal_length: Range[Annotated[float, Field(ge=10, le=600)]] = (40, 40)
    """Millimetres, on a sensor whose longer side is 36 mm."""


class LightingConfig(ConfigSection):
    """The `lighting` section."""

    brightness: Range[Annotated[float, Field(ge=0.05, le=4)]] = (1, 1)
    """A multiplier for all light, including the background."""
    warmth: Range[Annotated[float, Field(ge=-1, le=1)]] = (0, 0)
    """The tint of the light: -1 is bluish and 1 is orange."""
    turn: Range[Degrees] = (0, 0)
    """Degrees by which the sun is rotated from its azimuth in the background."""


class Override(ConfigSection):
    """One entry of `overrides`: values that replace those inferred from a file."""

    joints: dict[str, str | None] = {}
    """A mapping from standard joint names to the file's. Omitted joints are inferred."""
    up_axis: CaseInsensitive[Literal["x", "y", "z", "-x", "-y", "-z"]] | None = None
    """The vertical axis of a motion."""
    fps: Annotated[float, Field(ge=1, le=10_000)] | None = None
    """The actual capture rate of a motion."""
    photo: bool | None = Field(default=None, exclude_if=lambda value: value is None)
    """`true` if a background with an aspect ratio of 2:1 is a photo instead of a panorama."""

    @field_validator("joints")
    @classmethod
    def _validate_joints(cls, joints: dict[str, str | None]) -> dict[str, str | None]:
        for joint, source_name in joints.items():
            if joint not in MAPPABLE_JOINTS:
                raise ValueError(f"{joint} is not one of {', '.join(MAPPABLE_JOINTS)}")
            if not source_name:
                raise ValueError(f"{joint} has an empty name")
        return joints


class RenderConfig(ConfigSection):
    """The settings of a dataset."""

    motions: str | None = None
    """A directory of BVH files, searched recursively, or one file. Default: the starter motions."""
    select: NameList = []
    """Only motions whose id matches one of these patterns, such as `13_*`. Default: all."""
    subjects: UniqueList[Annotated[str, AfterValidator(_normalize_subject_range)]] = []
    """Only motions of these CMU subjects, such as `[13, 20-23]`."""
    mentions: NameList = []
    """Only motions whose description has a word that starts with one of these, such as `jump`."""
    manifest: str | None = None
    """Only the clips that this manifest.jsonl lists, with their own takes and overrides."""
    out: str = Field(default="dataset", min_length=1)
    """The output directory."""
    seed: int = 0
    """Together with a motion's id, it determines every random draw of its clips."""
    fps: Annotated[float, Field(ge=1, le=240)] = 25
    """Frames per second."""
    resolution: tuple[FrameSide, FrameSide] = (320, 240)
    """Width and height in pixels, both even."""
    characters: NameList = Field(default=list(actlets_assets.list_characters()), min_length=1)
    """Bundled names, or paths of rigged .glb, .gltf, .vrm, .fbx or .blend files."""
    backgrounds: NameList = Field(default=list(actlets_assets.list_backgrounds()), min_length=1)
    """Bundled names, or paths of panoramas, photos or videos."""
    views: UniqueList[Annotated[CaseInsensitive[str], AfterValidator(_validate_view)]] = Field(
        default=["front", "left", "right"], min_length=1
    )
    """`front`, `left`, `right`, `back`, or degrees from the front towards the character's left."""
    sampling: CaseInsensitive[Literal["random", "views", "all"]] = "random"
    """`random`: one clip per motion. `views`: one per view. `all`: every combination."""
    takes: Annotated[int, Field(ge=1, le=1000)] = 1
    """The number of times that each motion is sampled, with independent draws."""
    passes: UniqueList[CaseInsensitive[Literal["mask", "parts", "depth", "normal", "flow"]]] = []
    """Per-pixel ground truth to write in addition to the video."""
    engine: CaseInsensitive[Literal["raster", "cycles", "eevee"]] = "raster"
    """`raster` is the fastest; `cycles` and `eevee` are Blender's engines."""
    device: CaseInsensitive[Literal["auto", "cpu", "gpu"]] = "auto"
    """`auto` uses a GPU if the engine can, and otherwise the CPU. `gpu` fails instead."""
    samples: Annotated[int, Field(ge=1, le=4096)] = 16
    """Samples per pixel, for `cycles` and `eevee`."""
    compression: Range[Annotated[int, Field(ge=1, le=51)]] = (18, 18)
    """The H.264 constant rate factor: a higher value gives a smaller file of lower quality."""
    camera: CameraConfig = CameraConfig()
    lighting: LightingConfig = LightingConfig()
    tempo: Range[Annotated[float, Field(ge=0.1, le=10)]] = (1, 1)
    """The playback speed: 2 plays a motion twice as fast."""
    mirror: Probability = 0
    """The probability that the motion's left and right are swapped."""
    max_seconds: Annotated[float, Field(gt=0)] | None = None
    """A longer motion is trimmed to this, from a random start, before the floor is estimated."""
    recolour: Probability = 0
    """The probability that the clothing gets random colours."""
    motion_blur: Range[Annotated[float, Field(ge=0, le=1)]] = (0, 0)
    """The fraction of the frame interval for which the shutter is open."""
    occluders: Range[Annotated[int, Field(ge=0, le=20)]] = (0, 0)
    """The number of boxes and posts between the character and the camera."""
    overrides: dict[str, Override] = {}
    """Corrections by motion id, or by character or background file name; `*` is a wildcard."""

    def to_stored_dict(self) -> dict[str, Any]:
        """Return the `config` object of dataset.json: all keys but `device`, `manifest`, `out`."""
        return self.model_dump(mode="json", exclude={"device", "manifest", "out"})

    @field_validator("resolution", mode="before")
    @classmethod
    def _parse_resolution(cls, value: Any) -> Any:
        sides = re.split(r"\s*[xX\u00d7,]\s*|\s+", value) if isinstance(value, str) else value
        if not isinstance(sides, list | tuple) or len(sides) != 2:
            raise ValueError("expected [width, height]")
        return sides

    @field_validator("resolution")
    @classmethod
    def _validate_even_resolution(cls, sides: tuple[int, int]) -> tuple[int, int]:
        width, height = sides
        if width % 2 or height % 2:
            raise ValueError(
                f"browser-compatible H.264 needs an even width and height, got {width}x{height}"
            )
        return sides
