"""Signals, a full disk and failed workers. benchmarks/reliability.py runs larger versions."""

import errno
import os
import signal

import pytest

from actlets_common.errors import ActletsError
from actlets_recognition.evaluation.results_directory import replace_results
from actlets_render.pipeline.blender.process import BlenderProcess
from actlets_render.pipeline.manifest_store import ManifestStore
from tests.support.fault_injection import (
    CommandProcess,
    compute_tree_checksums,
    find_running_processes,
    is_writing,
    wait_until,
)


def test_killed_run_leaves_no_worker_and_resumes_to_identical_files(slow_render_job, tmp_path):
    output_directory, temporary_directory = tmp_path / "dataset", tmp_path / "tmp"
    temporary_directory.mkdir()
    arguments = slow_render_job.build_arguments(output_directory)
    for signal_number, expected_status in ((signal.SIGKILL, -9), (signal.SIGTERM, 143)):
        command = CommandProcess(*arguments, TMPDIR=temporary_directory)
        wait_until(lambda process=command.process: process.children() and is_writing(process))
        [blender_process] = command.process.children()
        blender_process.suspend()  # A stopped process neither exits nor completes its clip.
        command.send_signal(signal_number)
        assert command.wait_for_exit()[0] == expected_status
        assert not find_running_processes([blender_process])
    assert not list(temporary_directory.iterdir())
    slow_render_job.render_dataset(output_directory)
    assert compute_tree_checksums(output_directory) == slow_render_job.expected_checksums


def test_hung_or_crashed_blender_is_restarted_once(render_job, dataset_directory, monkeypatch):
    """One clip hangs once and is rendered. Another crashes twice and is reported."""
    signals_by_motion = {"walk": [signal.SIGSTOP], "kick": [signal.SIGKILL] * 2}
    original_render = BlenderProcess.render

    def render_with_faults(process, spec):
        for name, signals in signals_by_motion.items():
            if name in spec.motion.path and signals:
                process.watchdog.timeout_seconds = 1
                os.kill(process.pid, signals.pop())
        return original_render(process, spec)

    monkeypatch.setattr(BlenderProcess, "render", render_with_faults)
    for name in signals_by_motion:
        (dataset_directory / "clips" / f"synthetic_{name}_1.mp4").unlink()
    [(clip_id, message)] = render_job.render_dataset(dataset_directory).failures.items()
    assert clip_id == "synthetic_kick_1"
    assert "kick_1.bvh: failed twice: Blender exited with status -9" in message
    expected_checksums = dict(render_job.expected_checksums)
    del expected_checksums["clips/synthetic_kick_1.mp4"]
    assert compute_tree_checksums(dataset_directory) == expected_checksums


def test_full_disk_aborts_the_run_and_preserves_complete_clips(render_job, tmp_path, monkeypatch):
    original_add_record = ManifestStore.add_record

    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def add_record_and_fill_disk(store, record):
        original_add_record(store, record)
        patch.setattr(os, "fsync", raise_disk_full)

    with monkeypatch.context() as patch:
        patch.setattr(ManifestStore, "add_record", add_record_and_fill_disk)
        with pytest.raises(OSError, match=f"No space left on device: .{tmp_path}"):
            render_job.render_dataset(tmp_path)
    assert not list(tmp_path.rglob(".partial-*"))
    assert render_job.render_dataset(tmp_path).kept == 1
    assert compute_tree_checksums(tmp_path) == render_job.expected_checksums


def test_interrupted_evaluation_preserves_previous_results_until_a_run_succeeds(tmp_path):
    def read_json_files():
        return {path.name: path.read_text() for path in tmp_path.glob("*.json")}

    with replace_results(tmp_path):
        (tmp_path / "results.json").write_text("old")
        with pytest.raises(ActletsError, match="another `actlets evaluate`"):
            replace_results(tmp_path).__enter__()
    with pytest.raises(KeyboardInterrupt), replace_results(tmp_path):
        raise KeyboardInterrupt
    assert read_json_files() == {"outdated-results.json": "old"}
    with replace_results(tmp_path):
        (tmp_path / "results.json").write_text("new")
    assert read_json_files() == {"results.json": "new"}
