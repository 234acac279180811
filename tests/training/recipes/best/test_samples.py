"""Samples, and the batches that are cropped from them."""

from dataclasses import replace

import numpy as np
import pytest

from actlets_common.errors import DatasetError
from actlets_render.dataset.reader import Dataset
from actlets_training.features.motion_volume import FLOW_CHANNELS
from actlets_training.recipes.best.batches import BatchSampler
from actlets_training.recipes.best.clusters import fit_clusters
from actlets_training.recipes.best.samples import create_sample
from actlets_training.recipes.best.settings import JOINT_TYPE_INDICES, JOINTS, BestSettings
from tests.support.synthetic_bodies import write_body_dataset


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return Dataset.open(write_body_dataset(tmp_path_factory.mktemp("dataset"), clip_count=1))


@pytest.fixture(scope="module")
def sample(dataset, tmp_path_factory):
    return create_sample(dataset, dataset.clips[0], tmp_path_factory.mktemp("volumes"), seed=0)


def decode_flow(cells):
    """Return the flow of (..., 32) cells as complex numbers, up to a scale factor."""
    angles = np.arange(8) * np.pi / 4
    return cells[..., FLOW_CHANNELS].astype(float) ** 2 @ np.exp(1j * angles)


def test_trajectories_match_flow_at_joint_positions(sample):
    step_indices, joint_indices = np.nonzero(sample.is_valid)
    columns, rows = sample.positions[step_indices, joint_indices].astype(int).T
    expected_flow = sample.trajectories[step_indices, joint_indices, 3:5].sum(axis=1) @ [1, 1j]
    errors = np.angle(
        decode_flow(sample.load_volume()[step_indices, rows, columns]) / expected_flow, deg=True
    )
    assert len(step_indices) > 100
    assert np.median(np.abs(errors)) < 15


def test_trajectories_exclude_camera_motion(dataset, sample, monkeypatch):
    tracks = dataset.tracks(sample.clip)
    world_to_camera = tracks.world_to_camera.copy()
    world_to_camera[:, 0, 3] = 0.3 * np.arange(len(world_to_camera))
    panned_tracks = replace(
        tracks,
        joints_3d=np.pad(tracks.joints_2d, ((0, 0), (0, 0), (0, 1)), constant_values=1),
        joints_2d=tracks.joints_2d + world_to_camera[:, None, :2, 3],
        world_to_camera=world_to_camera,
    )
    monkeypatch.setattr(Dataset, "tracks", lambda *args, **kwargs: panned_tracks)
    panned_sample = create_sample(dataset, sample.clip, sample.volume_path.parent, seed=0)
    assert panned_sample.trajectories == pytest.approx(sample.trajectories, abs=1e-5)
    assert (panned_sample.positions[-1, :, 0] > sample.positions[-1, :, 0] + 2).all()


@pytest.mark.parametrize("key", ["K", "joints_3d", "world_to_camera", "joints_2d"])
def test_non_finite_tracks_are_rejected(dataset, sample, monkeypatch, key):
    tracks = dataset.tracks(sample.clip)
    invalid_tracks = replace(tracks, **{key: getattr(tracks, key) * np.nan})
    monkeypatch.setattr(Dataset, "tracks", lambda *args, **kwargs: invalid_tracks)
    with pytest.raises(DatasetError, match=rf"clip0\.npz: {key}"):
        create_sample(dataset, sample.clip, sample.volume_path.parent, seed=0)


def test_batch_targets_match_cropped_mirrored_and_reversed_windows(sample):
    settings = BestSettings(cluster_count=16, clutter_probability=0, batch_size=24)
    clusters = fit_clusters([sample], settings.cluster_count, seed=0)
    batch = BatchSampler([sample], clusters, settings, seed=0)[0]
    assert batch.labels.shape == (24, 6, len(JOINTS), 16)
    cluster_velocities = clusters.centres.reshape(7, 16, 8, 2)[:, :, 3:5].sum(axis=2) @ [1, 1j]
    for window_index in range(settings.batch_size):
        step_indices, joint_indices = np.nonzero(batch.is_valid[window_index])
        type_indices = np.array(JOINT_TYPE_INDICES)[joint_indices]
        rows, columns = np.divmod(
            batch.output_indices[window_index, step_indices, joint_indices], 12
        )
        assert batch.heat_maps[window_index, step_indices, rows, columns, type_indices].min() > 0.3
        flow = decode_flow(batch.volumes[window_index, 2 * step_indices, 2 * rows, 2 * columns])
        labels = batch.labels[window_index, step_indices, joint_indices].argmax(axis=1)
        errors = np.angle(flow / cluster_velocities[type_indices, labels], deg=True)
        assert np.median(np.abs(errors)) < 30
