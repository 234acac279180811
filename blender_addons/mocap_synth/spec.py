"""The specification of one clip: paths and numbers, with every random choice already sampled."""

from dataclasses import asdict, dataclass, field
from typing import Any

ENGINES = ("raster", "cycles", "eevee")
PASSES = ("mask", "parts", "depth", "normal", "flow")
VIEW_AZIMUTHS = {"front": 0.0, "left": 90.0, "right": -90.0, "back": 180.0}


@dataclass(frozen=True)
class MotionSpec:
    path: str
    joint_map: dict[str, str] = field(default_factory=dict)
    up_axis: str | None = None  # None: inferred
    fps: float | None = None  # None: read from the file
    tempo: float = 1.0
    mirror: bool = False
    max_seconds: float | None = None
    start_fraction: float = 0.0  # in [0, 1): offset of a clip trimmed to max_seconds


@dataclass(frozen=True)
class CharacterSpec:
    path: str
    joint_map: dict[str, str] = field(default_factory=dict)
    clothing: list[list[float]] | None = None  # sRGB, 0 to 1, of the upper and lower garments


@dataclass(frozen=True)
class BackgroundSpec:
    path: str  # a panorama, a photo, or a directory of video frames at the clip's frame rate
    heading: float = 0.0  # rotation of a panorama about Z, in degrees
    exposure: float | None = None  # of an HDR panorama; None: measured
    floor: str | None = None  # a tileable texture; None: the ground in the background image
    floor_size: float = 4.0  # metres per tile
    is_photo: bool = False  # True: not a panorama, even with an aspect ratio of 2:1


@dataclass(frozen=True)
class CameraSpec:
    azimuth: float = 0.0  # degrees from the mean heading, towards the character's left
    elevation: float = 6.0  # degrees
    distance: float | None = None  # metres; None: the minimum that keeps `framing` in the frame
    focal_length: float = 40.0  # millimetres, on a sensor whose longer side is 36 mm
    motion: str = "pan"
    framing: str = "body"
    fill: float = 0.9  # maximum fraction of the frame that `framing` occupies
    shake_seed: int = 0


@dataclass(frozen=True)
class LightSpec:
    brightness: float = 1.0
    warmth: float = 0.0  # -1 is bluish, 1 is orange
    sun_rotation: float = 0.0  # degrees about Z, relative to the background's light direction


@dataclass(frozen=True)
class OccluderSpec:
    """A box on the floor. Lengths are in metres."""

    azimuth: float  # degrees
    gap: float  # minimum distance to the character over the clip
    width: float
    height: float
    colour: list[float]


@dataclass(frozen=True)
class ClipSpec:
    motion: MotionSpec
    character: CharacterSpec
    background: BackgroundSpec
    camera: CameraSpec = CameraSpec()
    light: LightSpec = LightSpec()
    occluders: list[OccluderSpec] = field(default_factory=list)
    fps: float = 25
    width: int = 320
    height: int = 240
    shutter: float = 0.0  # exposure time, as a fraction of the frame interval
    engine: str = "raster"
    samples: int = 16
    passes: list[str] = field(default_factory=list)
    blend_path: str | None = None  # output path of the clip's Blender scene

    def to_dict(self) -> dict[str, Any]:
        """Serialize for a worker message. The keys are field names, so never store the result."""
        return asdict(self)

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "ClipSpec":
        """Deserialize the result of `to_dict`."""
        nested_specs: dict[str, Any] = {
            "motion": MotionSpec(**values["motion"]),
            "character": CharacterSpec(**values["character"]),
            "background": BackgroundSpec(**values["background"]),
            "camera": CameraSpec(**values["camera"]),
            "light": LightSpec(**values["light"]),
            "occluders": [OccluderSpec(**occluder) for occluder in values["occluders"]],
        }
        return cls(**values | nested_specs)
