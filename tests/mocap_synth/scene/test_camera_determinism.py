import numpy as np

from mocap_synth.scene.camera import plan_camera
from mocap_synth.spec import CameraSpec
from tests.support.rendering import get_starter_path, retarget_file


def test_transcendental_functions_receive_only_contiguous_arrays(monkeypatch):
    """With AVX-512, numpy 1 (in older Blenders) rounds strided input by its memory address."""
    strided_calls = []

    def wrap_function(function):
        def record_call(*arrays):
            if not all(np.asarray(array).flags.forc for array in arrays):
                strided_calls.append(function.__name__)
            return function(*arrays)

        return record_call

    for name in ("arccos", "arcsin", "arctan2", "cos", "exp", "log", "sin", "tan"):
        monkeypatch.setattr(np, name, wrap_function(getattr(np, name)))
    animation = retarget_file(get_starter_path("walk_1"))
    plan_camera(CameraSpec(motion="handheld"), animation, 160, 120, 25, 0)
    assert not strided_calls
