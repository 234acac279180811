import json
from pathlib import Path

from tests.support.blender import run_script

EXPECTED_KERNEL_ERROR = "Cycles cannot use CUDA Simulated GPU: CUDA kernel for sm_35 not found"


def test_cycles_falls_back_to_the_cpu_if_its_gpu_fails(tmp_path):
    run_script(Path(__file__).parent / "scripts" / "simulate_gpu.py", "select_devices", tmp_path)
    assert json.loads((tmp_path / "results.json").read_bytes()) == {
        "working auto": ["CUDA Simulated GPU", []],
        "working cpu": ["", []],
        "working gpu": ["CUDA Simulated GPU", []],
        "failing auto": ["", [EXPECTED_KERNEL_ERROR]],
        "failing cpu": ["", []],
        "failing gpu": f"device=gpu: {EXPECTED_KERNEL_ERROR}. Set device=cpu to render on the CPU.",
        "scene_count": 1,
    }
