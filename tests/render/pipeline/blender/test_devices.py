import pytest

from actlets_common.errors import EngineError
from actlets_render.pipeline.blender import devices

MESA_SOFTWARE = {"blender_version": "5.3.1", "renderer": "llvmpipe (LLVM 15.0.6, 256 bits)"}


@pytest.fixture
def fake_nvidia_device(tmp_path, monkeypatch):
    (tmp_path / "nvidia0").touch()
    monkeypatch.setattr(devices, "_NVIDIA_DEVICE_GLOB", str(tmp_path / "nvidia[0-9]*"))


@pytest.mark.parametrize("engine", ["raster", "cycles"])
def test_render_logs_the_renderer(run_actlets, tmp_path, engine):
    settings = ("select=*walk_1", "max_seconds=0.04", "resolution=32x24", "device=cpu")
    options = [f"--set={setting}" for setting in settings]
    result = run_actlets("render", "--out", tmp_path, "--engine", engine, *options)
    assert result.returncode == 0, result.stderr
    message = next(line for line in result.stderr.splitlines() if f"with {engine} in" in line)
    assert "on the CPU" in message
    assert ("llvmpipe" in message) == (engine == "raster")


@pytest.mark.parametrize(("device", "expects_warning"), [("auto", True), ("cpu", False)])
def test_unused_nvidia_gpu_is_reported(fake_nvidia_device, capsys, device, expects_warning):
    devices.report_renderer("raster", device, MESA_SOFTWARE, is_local=True)
    assert ("NVIDIA_DRIVER_CAPABILITIES" in capsys.readouterr().err) == expects_warning


def test_device_gpu_rejects_a_software_renderer(fake_nvidia_device):
    with pytest.raises(EngineError, match=r"device=gpu: .*llvmpipe.*graphics"):
        devices.report_renderer("raster", "gpu", MESA_SOFTWARE, is_local=True)


def test_cycles_reports_its_own_gpu_instead_of_the_opengl_renderer(capsys):
    software = MESA_SOFTWARE | {"renderer": f"{MESA_SOFTWARE['renderer']}; Cycles CUDA Card"}
    devices.report_renderer("cycles", "gpu", software, is_local=True)
    assert "on the GPU: CUDA Card" in capsys.readouterr().err
