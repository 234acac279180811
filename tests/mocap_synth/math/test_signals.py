import numpy as np

from mocap_synth.math.signals import smooth_with_stiffness


def test_stiffness_smoothing_matches_dense_least_squares():
    rng = np.random.default_rng(0)
    values, stiffness = rng.normal(size=(30, 3)), rng.exponential(50, 29)
    differences = np.diff(np.eye(30), axis=0)
    expected = np.linalg.solve(np.eye(30) + differences.T * stiffness @ differences, values)
    np.testing.assert_allclose(smooth_with_stiffness(values, stiffness), expected, atol=1e-10)
