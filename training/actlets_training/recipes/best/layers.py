"""The network architecture, from which both the PyTorch model and the numpy network are built."""

from dataclasses import dataclass

from ...features.motion_volume import CHANNEL_COUNT
from .settings import JOINT_TYPES, JOINTS, BestSettings

# The outputs are aligned with every second step and cell of the volume, starting at index 0.
OUTPUT_STRIDE = 2
# The logarithm of the body height, then the 2D position and velocity of every joint.
POSE_DIMENSION = 1 + 4 * len(JOINTS)
# The height output is relative to this value.
REFERENCE_HEIGHT_CELLS = 30


@dataclass(frozen=True)
class Layer:
    """A zero-padded convolution. Triples are (time, rows, columns)."""

    name: str  # part of the parameter names in the bank file
    input_channel_count: int
    output_channel_count: int
    kernel_size: tuple[int, int, int] = (1, 1, 1)
    stride: tuple[int, int, int] = (1, 1, 1)
    dilation: tuple[int, int, int] = (1, 1, 1)
    # Whether the input is added to the output before the ReLU.
    is_residual: bool = False

    @property
    def padding(self) -> tuple[int, int, int]:
        time_padding, row_padding, column_padding = (
            kernel_length // 2 * dilation
            for kernel_length, dilation in zip(self.kernel_size, self.dilation, strict=True)
        )
        return time_padding, row_padding, column_padding

    @property
    def weights_shape(self) -> tuple[int, ...]:
        return (*self.kernel_size, self.input_channel_count, self.output_channel_count)

    @property
    def weights_key(self) -> str:
        return f"{self.name}_weights"

    @property
    def biases_key(self) -> str:
        return f"{self.name}_biases"


@dataclass(frozen=True)
class Layers:
    """A two-level feature pyramid with three heads.

    The heads read `relu(lateral(fine) + upsample(top_down(coarse)))`, where `coarse` is computed
    from the output of `fine`.
    """

    fine: tuple[Layer, ...]
    coarse: tuple[Layer, ...]
    top_down: Layer
    lateral: Layer
    joint_head: Layer
    cluster_head: Layer
    pose_head: Layer

    @property
    def backbone(self) -> tuple[Layer, ...]:
        return (*self.fine, *self.coarse, self.top_down, self.lateral)

    @property
    def heads(self) -> tuple[Layer, ...]:
        return self.joint_head, self.cluster_head, self.pose_head


def define_layers(settings: BestSettings) -> Layers:
    """Return the layers for `settings.width` and `settings.cluster_count`."""
    fine_channel_count, coarse_channel_count = settings.width, 2 * settings.width
    spatial_kernel, temporal_kernel = (1, 3, 3), (3, 1, 1)
    return Layers(
        fine=(
            Layer(
                "fine1",
                CHANNEL_COUNT,
                fine_channel_count,
                spatial_kernel,
                (1, OUTPUT_STRIDE, OUTPUT_STRIDE),
            ),
            Layer(
                "fine2",
                fine_channel_count,
                fine_channel_count,
                temporal_kernel,
                (OUTPUT_STRIDE, 1, 1),
            ),
            Layer(
                "fine3", fine_channel_count, fine_channel_count, spatial_kernel, is_residual=True
            ),
        ),
        coarse=(
            Layer("coarse1", fine_channel_count, coarse_channel_count, spatial_kernel, (1, 2, 2)),
            Layer(
                "coarse2",
                coarse_channel_count,
                coarse_channel_count,
                temporal_kernel,
                is_residual=True,
            ),
            Layer(
                "coarse3",
                coarse_channel_count,
                coarse_channel_count,
                spatial_kernel,
                is_residual=True,
            ),
            Layer(
                "coarse4",
                coarse_channel_count,
                coarse_channel_count,
                temporal_kernel,
                is_residual=True,
            ),
            Layer(
                "coarse5",
                coarse_channel_count,
                coarse_channel_count,
                spatial_kernel,
                dilation=(1, 2, 2),
                is_residual=True,
            ),
        ),
        top_down=Layer("up", coarse_channel_count, coarse_channel_count),
        lateral=Layer("across", fine_channel_count, coarse_channel_count),
        joint_head=Layer("joints", coarse_channel_count, len(JOINT_TYPES)),
        cluster_head=Layer(
            "clusters", coarse_channel_count, len(JOINT_TYPES) * settings.cluster_count
        ),
        pose_head=Layer("pose", coarse_channel_count, POSE_DIMENSION),
    )
