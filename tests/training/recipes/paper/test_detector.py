import cv2
import numpy as np

from actlets_training.data.trajectories import extract_trajectories
from actlets_training.recipes import open_detector
from tests.support.synthetic_datasets import HEIGHT, JOINT_NAMES, WIDTH, draw_clip, make_tracks


def test_peak_response_is_at_joint_with_matching_trajectory(paper_result):
    bank, detector = paper_result.bank, open_detector(paper_result.bank)
    frames, positions = draw_clip(seed=99, frame_count=16)
    frame_size = (detector.frame_height * WIDTH // HEIGHT, detector.frame_height)
    (responses,) = detector.responses(cv2.resize(frame, frame_size) for frame in frames)
    ground_truth = extract_trajectories(make_tracks(positions), JOINT_NAMES, 15, (WIDTH, HEIGHT))
    peak_positions = responses.centres[responses.scores.argmax(axis=0)] * (WIDTH, HEIGHT)
    distances = np.linalg.norm(peak_positions[:, None] - ground_truth.centres[0], axis=2)
    nearest_joint_indices = distances.argmin(axis=1)
    actual_trajectories = ground_truth.displacements[0, nearest_joint_indices].reshape(-1, 30)
    expected_trajectories = bank.actlets.trajectory.reshape(-1, 30)
    norms = np.linalg.norm(actual_trajectories, axis=1) * np.linalg.norm(
        expected_trajectories, axis=1
    )
    cosine_similarities = np.vecdot(actual_trajectories, expected_trajectories) / norms
    assert np.median(cosine_similarities) > 0.6  # A random joint gives 0.
