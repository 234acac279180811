"""The appearance channel: embeddings of a few frames from a pretrained image model."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, override

import cv2
import numpy as np

from actlets_common.errors import ActletsError
from actlets_common.extras import require_extra
from actlets_common.io.checksums import compute_checksum
from actlets_training.features import motion_volume

from ..clip import Clip
from ..distances import compute_euclidean_distances
from ._volume import VOLUME_REVISION, compute_motion_energy, get_motion_volume
from .base import Arrays, Channel, ChannelOptions

DEFAULT_MODEL = "facebook/dinov2-small"
_MODEL_FILES = ("config.json", "model.safetensors")
# The only keys read from config.json. Other keys can reference more files or remote code.
_ARCHITECTURE_KEYS = frozenset(
    {"hidden_act", "hidden_size", "image_size", "layer_norm_eps", "layerscale_value", "mlp_ratio"}
    | {"num_attention_heads", "num_hidden_layers", "patch_size", "qkv_bias", "use_mask_token"}
    | {"use_swiglu_ffn"}
)
_FRAME_COUNT = 3
_FRAME_HEIGHT = 224
# Each frame is scaled to about this many patch tokens, preserving its aspect ratio.
_TOKEN_COUNT = 192
# DINOv2 was trained with ImageNet's normalization.
_IMAGENET_MEAN = np.array([123.675, 116.28, 103.53], np.float32)
_IMAGENET_STD = np.array([58.395, 57.12, 57.375], np.float32)


class AppearanceChannel(Channel):
    """DINOv2 embeddings. `model` is a name on the Hugging Face Hub, or a local directory."""

    name = "appearance"
    weighted = True
    is_motion = False

    def __init__(self, model: str = DEFAULT_MODEL) -> None:
        require_extra("appearance", "the appearance channel")
        self._model_directory = _resolve_model_directory(model)
        _read_architecture(self._model_directory)  # Rejects other model types before extraction.
        self._checksums = [compute_checksum(self._model_directory / name) for name in _MODEL_FILES]

    @override
    def settings(self) -> Mapping[str, object]:
        return {"revision": 2, "volume": VOLUME_REVISION, "model": self._checksums}

    @override
    def extract(self, clip: Clip) -> Arrays:
        import torch

        model = _load_model(self._model_directory)
        magnitudes = np.sqrt(compute_motion_energy(get_motion_volume(clip)))
        steps = ((np.arange(_FRAME_COUNT) + 0.5) * len(magnitudes) / _FRAME_COUNT).astype(int)
        frame_indices = (steps * motion_volume.STEP_FRAME_COUNT).tolist()
        all_frames = clip.frames(height=_FRAME_HEIGHT, fps=motion_volume.FPS, colour=True)
        frames = [frame for index, frame in enumerate(all_frames) if index in frame_indices]
        aspect_ratio = frames[0].shape[1] / _FRAME_HEIGHT
        grid_size = [
            round((_TOKEN_COUNT * aspect_ratio) ** 0.5),
            round((_TOKEN_COUNT / aspect_ratio) ** 0.5),
        ]
        images = _resize_images(frames, [side * model.config.patch_size for side in grid_size])
        with torch.inference_mode():
            pixels = torch.from_numpy((images - _IMAGENET_MEAN) / _IMAGENET_STD).permute(0, 3, 1, 2)
            tokens = model(pixel_values=pixels).last_hidden_state.numpy()
        class_tokens, patch_tokens = tokens[:, 0], tokens[:, 1:]
        motion_maps = [
            magnitudes[max(step - 2, 0) : step + 3].mean(axis=0) for step in np.unique(steps)
        ]
        weights = _resize_images(motion_maps, grid_size).reshape(len(patch_tokens), -1, 1) ** 2
        # One embedding of the scene, and one of its moving regions.
        embeddings = (class_tokens.sum(axis=0), (patch_tokens * weights).sum(axis=(0, 1)))
        unit_vectors = [embedding / np.linalg.norm(embedding) for embedding in embeddings]
        return {"vector": np.concatenate(unit_vectors)}

    @override
    def distances(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return compute_euclidean_distances(a, b) ** 2


def create(options: ChannelOptions) -> AppearanceChannel:
    """Create the channel, downloading its model if necessary."""
    return AppearanceChannel(options.appearance_model or DEFAULT_MODEL)


def _resize_images(images: list[np.ndarray], image_size: list[int]) -> np.ndarray:
    return np.stack(
        [cv2.resize(image, image_size, interpolation=cv2.INTER_AREA) for image in images]
    )


def _resolve_model_directory(model: str) -> Path:
    if (directory := Path(model)).is_dir():
        if missing_names := [name for name in _MODEL_FILES if not (directory / name).is_file()]:
            raise ActletsError(f"{directory}: not a model directory: it has no {missing_names[0]}")
        return directory.resolve()
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        # A cached copy is never updated, so that results stay reproducible.
        paths = [try_to_load_from_cache(model, name) for name in _MODEL_FILES]
        if not all(isinstance(path, str) for path in paths):
            paths = [hf_hub_download(model, name) for name in _MODEL_FILES]
    except (OSError, ValueError) as error:
        raise ActletsError(
            f"{model}: no such directory, and no model of that name could be downloaded "
            f"({str(error).splitlines()[0]}). Pass a directory with "
            f"{' and '.join(_MODEL_FILES)} as --appearance-model."
        ) from error
    return Path(str(paths[-1])).parent


def _read_architecture(directory: Path) -> dict[str, Any]:
    path = directory / "config.json"
    try:
        config = json.loads(path.read_bytes())
    except ValueError as error:
        raise ActletsError(f"{path}: invalid JSON ({error})") from error
    model_type = config.get("model_type") if isinstance(config, dict) else None
    if model_type != "dinov2":
        raise ActletsError(f"{path}: model_type must be 'dinov2', got {model_type!r}")
    return {key: value for key, value in config.items() if key in _ARCHITECTURE_KEYS}


@cache
def _load_model(directory: Path) -> Any:
    """Load the model once per process.

    `directory` is never passed to transformers, so none of its files can execute code.
    """
    from safetensors import SafetensorError
    from safetensors.torch import load_file
    from transformers import Dinov2Config, Dinov2Model
    from transformers.utils import logging

    logging.disable_progress_bar()
    try:
        model, loading_info = Dinov2Model.from_pretrained(
            None,
            config=Dinov2Config(**_read_architecture(directory)),
            state_dict=load_file(directory / "model.safetensors"),
            output_loading_info=True,
        )
    except (OSError, RuntimeError, SafetensorError, ValueError) as error:
        raise ActletsError(f"{directory}: cannot be loaded as a DINOv2 model ({error})") from error
    if missing_keys := loading_info["missing_keys"]:
        raise ActletsError(
            f"{directory}: not a DINOv2 model: {len(missing_keys)} weight tensor(s) are missing, "
            f"such as {min(missing_keys)!r}"
        )
    return model.float().eval()
