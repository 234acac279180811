import shutil
from contextlib import closing, nullcontext

import pytest

from actlets_common.parallel.factory import open_executor
from actlets_common.parallel.local_executor import LocalExecutor
from actlets_render.config.loading import load_config
from actlets_render.pipeline.job import render_dataset
from tests.support.fault_injection import compute_tree_checksums
from tests.support.rendering import get_starter_path

BASE_SETTINGS = ("resolution=[64, 48]", "max_seconds=1", "characters=man_slim", "backgrounds=city")


class RenderJob:
    """A job of four clips, with the checksums of an uninterrupted run."""

    def __init__(self, directory, *settings):
        self.settings = (*BASE_SETTINGS, *settings)
        self.motions_directory = directory / "motions"
        self.reference_directory = directory / "reference"
        self.motions_directory.mkdir()
        for name in ("walk_1", "kick_1", "wave_1", "run_1"):
            shutil.copy(get_starter_path(name), self.motions_directory)
        self.render_dataset(self.reference_directory)
        self.expected_checksums = compute_tree_checksums(self.reference_directory)

    def load_config(self, output_directory, *settings):
        options = {"motions": self.motions_directory, "out": output_directory}
        return load_config(None, [*self.settings, *settings], options)

    def render_dataset(self, output_directory, *settings, **options):
        return render_dataset(self.load_config(output_directory, *settings), workers=1, **options)

    def build_arguments(self, output_directory):
        """Return the command-line arguments that run this job."""
        options = [argument for setting in self.settings for argument in ("--set", setting)]
        options += ["--motions", self.motions_directory, "--out", output_directory]
        return "render", "--workers", 1, *options


@pytest.fixture(scope="session")
def render_job(tmp_path_factory):
    return RenderJob(tmp_path_factory.mktemp("job"))


@pytest.fixture(scope="session")
def slow_render_job(tmp_path_factory):
    """Each clip takes about a second, so a test can interrupt a run while it writes one."""
    return RenderJob(tmp_path_factory.mktemp("slow_job"), "fps=200", "resolution=[160, 120]")


@pytest.fixture(scope="session")
def shared_executor():
    with closing(LocalExecutor(1)) as executor:
        yield executor


@pytest.fixture(autouse=True)
def reuse_blender_processes(shared_executor, monkeypatch):
    """Blender's startup dominates a small run, so in-process runs use one executor."""

    def open_shared_executor(worker_count, scheduler):
        if scheduler is not None:
            return open_executor(worker_count, scheduler)
        return nullcontext(shared_executor)

    monkeypatch.setattr("actlets_render.pipeline.job.open_executor", open_shared_executor)


@pytest.fixture
def dataset_directory(render_job, tmp_path):
    return shutil.copytree(render_job.reference_directory, tmp_path / "copy")
