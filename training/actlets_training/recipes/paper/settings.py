"""The joints, views and hyperparameters of the `paper` recipe."""

from typing import Annotated

from pydantic import Field

from ...features.flow import FlowSettings
from ...features.hof import HofSettings
from ...schema import StoredRecord

JOINTS = (
    "head",
    *(
        f"{side}_{joint_type}"
        for joint_type in ("elbow", "wrist", "knee", "ankle")
        for side in ("left", "right")
    ),
)
ANY_VIEW = "any"
ACTLET_VIEWS = ("front", "left", "right", ANY_VIEW)


class PaperSettings(StoredRecord, frozen=True, extra="forbid", allow_inf_nan=False):
    """The `settings` of a bank of the `paper` recipe. The paper specifies the first five."""

    trajectory_length: Annotated[int, Field(alias="trajectory_length", ge=1, le=255)] = 15
    cluster_count: Annotated[int, Field(alias="clusters")] = 75
    distinct_cluster_count: Annotated[int, Field(alias="distinct_clusters")] = 50
    min_cluster_size: Annotated[int, Field(alias="min_cluster_size")] = 50
    max_negative_count: Annotated[int, Field(alias="negatives")] = 10_000

    # The dataset's frame rate, to which other video is resampled.
    fps: Annotated[float, Field(alias="fps", gt=0, le=1000)] = 25
    frame_height: Annotated[int, Field(alias="frame_height", ge=32, le=1080)] = 120
    flow: Annotated[FlowSettings, Field(alias="flow")] = FlowSettings()
    # In frame heights per second. Slower pixels vote for no motion.
    min_speed: Annotated[float, Field(alias="still_speed", gt=0)] = 0.16
    # The side length of a training patch, in character heights.
    patch_size: Annotated[float, Field(alias="patch_heights", gt=0)] = 0.5
    svm_c: Annotated[float, Field(alias="svm_c")] = 0.01

    # The side lengths of the densely sampled patches, in frame heights.
    dense_patch_sizes: Annotated[
        tuple[Annotated[float, Field(ge=0.05, le=2)], ...],
        Field(alias="scan_sides", min_length=1, max_length=16),
    ] = (0.15, 0.21, 0.3, 0.42, 0.6, 0.85)
    # Their spacing, in side lengths and in frames.
    dense_spatial_stride: Annotated[float, Field(alias="scan_step", ge=0.1, le=1)] = 0.5
    dense_frame_stride: Annotated[int, Field(alias="scan_frames", ge=1)] = 4

    @property
    def hof_settings(self) -> HofSettings:
        pixels_per_frame = self.min_speed * self.frame_height / self.fps
        return HofSettings(self.flow, pixels_per_frame, self.trajectory_length)
