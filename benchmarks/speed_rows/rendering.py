"""The rows whose inputs are motions: rendering, retargeting, and training on rendered clips."""

import shutil
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from measurement import call_in_blender, measure_actlets, write_looped_motion
from timing import Timing, average_timings, run_interleaved

from actlets_render.dataset.reader import Dataset
from mocap_synth.spec import PASSES

from . import Row, describe_scaling

MAX_CMU_FRAME_COUNT = 22_948
FULL_DATASET_NAME = "full"  # the subdirectory for the dataset of all motions, and its bank


@dataclass(frozen=True)
class RenderedDataset:
    directory: Path
    render_timing: Timing


class RenderingSuite:
    def __init__(self, motions_directory: Path, working_directory: Path, is_smoke_test: bool):
        self.working_directory, self.is_smoke_test = working_directory, is_smoke_test
        self.round_count = 1 if is_smoke_test else 4
        motion_paths = sorted(
            motions_directory.rglob("[!.]*.bvh"), key=lambda path: path.stat().st_size
        )
        if not motion_paths:
            sys.exit(f"error: {motions_directory}: contains no BVH files")
        self.all_paths = (
            motion_paths[len(motion_paths) // 2 :][:2] if is_smoke_test else motion_paths
        )
        self.sampled_paths = _sample_by_size(self.all_paths, 10)
        self.median_paths = self.sampled_paths[len(self.sampled_paths) // 2 :][:2]

    def measure_render(self) -> list[Row]:
        baseline_jobs = [
            self._create_baseline_job("Workbench", (320, 240), 120),
            self._create_baseline_job("Cycles", (320, 240), 16),
        ]
        first_timings = [job() for job in baseline_jobs]
        timing = self.full_dataset.render_timing
        workbench_timing, cycles_timing = (
            average_timings([first_timing, job()])
            for first_timing, job in zip(first_timings, baseline_jobs, strict=True)
        )
        workload = f"`render`, default config, {len(self.all_paths)} motions"
        scaling = describe_scaling(self.sampled_dataset.render_timing, timing)
        return [
            _compare_with_engine(workload, timing, "Workbench", workbench_timing, 30, scaling),
            _compare_with_engine("the same run", timing, "Cycles", cycles_timing, 150),
        ]

    def measure_large(self) -> list[Row]:
        jobs: list[Callable[[], Timing]] = [
            partial(
                self._time_render, self.sampled_paths, "resolution=[1280, 720]", duration_setting
            )
            for duration_setting in ("max_seconds=0.32", "max_seconds=3.2")
        ]
        jobs.append(self._create_baseline_job("Workbench", (1280, 720), 5))
        small_timing, timing, baseline_timing = run_interleaved(jobs, 2)
        workload = f"`render` at 1280x720, up to 3 s of each of {len(self.sampled_paths)} motions"
        scaling = describe_scaling(small_timing, timing)
        return [_compare_with_engine(workload, timing, "Workbench", baseline_timing, 8, scaling)]

    def measure_passes(self) -> list[Row]:
        passes_setting = f"passes=[{', '.join(PASSES)}]"
        jobs = [
            partial(self._time_render, self.median_paths, passes_setting),
            partial(self._time_render, self.sampled_paths, passes_setting),
            partial(self._time_render, self.sampled_paths),
        ]
        small_timing, timing, baseline_timing = run_interleaved(jobs, self.round_count)
        return [
            _compare_times(
                f"`render` with all passes, {len(self.sampled_paths)} motions",
                f"{timing.frames_per_second:.0f} frames/s",
                f"with none, {baseline_timing.frames_per_second:.0f}",
                (small_timing, timing, baseline_timing),
                max_time_ratio=2,
            )
        ]

    def measure_workers(self) -> list[Row]:
        motion_paths = self.sampled_paths * 2  # so that two commands can split the job exactly

        def time_concurrent_commands() -> Timing:
            with ThreadPoolExecutor(2) as thread_pool:
                time_serial_render = partial(self._time_render, worker_count=1)
                return average_timings(
                    list(thread_pool.map(time_serial_render, [self.sampled_paths] * 2))
                )

        self._warm_caches()
        jobs = [
            partial(self._time_render, motion_paths, worker_count=worker_count)
            for worker_count in (1, 2)
        ]
        timings = run_interleaved([*jobs, time_concurrent_commands], self.round_count)
        serial_fps, parallel_fps, per_command_fps = (timing.frames_per_second for timing in timings)
        speedup, baseline_speedup = parallel_fps / serial_fps, 2 * per_command_fps / serial_fps
        return [
            Row(
                f"two workers against one, {len(motion_paths)} motions",
                f"{parallel_fps:.0f} against {serial_fps:.0f} frames/s",
                f"two separate commands, {baseline_speedup:.2f}x",
                f"{speedup:.2f}x",
                "1.8x, or the baseline",
                speedup >= min(1.8, baseline_speedup),
                timings[1].peak_bytes,
            )
        ]

    def measure_train(self) -> list[Row]:
        def time_training(dataset: RenderedDataset) -> Timing:
            bank_path = dataset.directory.with_suffix(".bank")
            arguments = "train", dataset.directory, "--recipe", "paper", "--out", bank_path
            return measure_actlets(*arguments).to_timing(dataset.render_timing.frame_count)

        small_timing, timing = time_training(self.sampled_dataset), time_training(self.full_dataset)
        baseline_timing = self.full_dataset.render_timing
        return [
            _compare_times(
                f"`train --recipe paper`, {timing.frame_count:,} frames",
                f"{timing.seconds:.0f} s",
                f"rendering them, {baseline_timing.seconds:.0f} s",
                (small_timing, timing, baseline_timing),
                max_time_ratio=2,
            )
        ]

    def measure_cycles(self) -> list[Row]:
        frame_count = 1 if self.is_smoke_test else 10
        results = call_in_blender("blender_timings", "time_cycles", frame_count, self.round_count)
        small_timing, timing, baseline_timing = (Timing(*result) for result in results)
        return [
            _compare_times(
                f"`--engine cycles`, {timing.frame_count} frames",
                f"{1 / timing.frames_per_second:.2f} CPU s per frame",
                f"stock Cycles, {1 / baseline_timing.frames_per_second:.2f}",
                (small_timing, timing, baseline_timing),
                max_time_ratio=1.1,
            )
        ]

    def measure_bvh(self) -> list[Row]:
        motion_paths = _sample_by_size(self.all_paths, 6)
        max_frame_count = MAX_CMU_FRAME_COUNT // (20 if self.is_smoke_test else 1)
        looped_paths = [
            write_looped_motion(
                self.all_paths[-1], frame_count, self.working_directory / f"{frame_count}.bvh"
            )
            for frame_count in (max_frame_count // 10, max_frame_count)
        ]
        cpu_seconds, baseline_cpu_seconds, *profiles = call_in_blender(
            "blender_timings", "time_retargeting", motion_paths, *looped_paths
        )
        small_timing, large_timing = (Timing(*profile) for profile in profiles)
        return [
            Row(
                f"reading and retargeting {len(motion_paths)} BVH files",
                f"{1000 * cpu_seconds / len(motion_paths):.0f} CPU ms per file",
                f"Blender's importer, {1000 * baseline_cpu_seconds / len(motion_paths):.0f}",
                f"{baseline_cpu_seconds / cpu_seconds:.1f}x",
                "10x",
                baseline_cpu_seconds / cpu_seconds >= 10,
                large_timing.peak_bytes,
                describe_scaling(small_timing, large_timing),
            )
        ]

    @cached_property
    def full_dataset(self) -> RenderedDataset:
        self._warm_caches()
        return self._render_dataset(self.all_paths, directory_name=FULL_DATASET_NAME)

    @cached_property
    def sampled_dataset(self) -> RenderedDataset:
        self._warm_caches()
        return self._render_dataset(self.sampled_paths)

    def copy_motions(self, motion_paths: list[Path]) -> Path:
        """Copy `motion_paths` into a new directory. A repeated path is copied each time."""
        directory = Path(tempfile.mkdtemp(dir=self.working_directory))
        for index, motion_path in enumerate(motion_paths):
            (directory / str(index)).mkdir()
            shutil.copy(motion_path, directory / str(index))
        return directory

    def _warm_caches(self) -> None:
        """Fill the page cache and the OpenGL driver's shader cache."""
        self._render_dataset(self.median_paths, "max_seconds=0.2")

    def _render_dataset(
        self,
        motion_paths: list[Path],
        *settings: str,
        worker_count: int = 0,
        directory_name: str = "",
    ) -> RenderedDataset:
        motions_directory = self.copy_motions(motion_paths)
        parent_directory = self.working_directory / (
            directory_name or tempfile.mkdtemp(dir=self.working_directory)
        )
        dataset_directory = parent_directory / "dataset"
        if self.is_smoke_test:
            settings += ("max_seconds=0.12" if settings else "max_seconds=2",)
        options = [f"--set={setting}" for setting in settings]
        if worker_count:
            options.append(f"--workers={worker_count}")
        usage = measure_actlets(
            "render", "--motions", motions_directory, "--out", dataset_directory, *options
        )
        frame_count = sum(clip.frames for clip in Dataset.open(dataset_directory).clips)
        return RenderedDataset(dataset_directory, usage.to_timing(frame_count))

    def _time_render(
        self, motion_paths: list[Path], *settings: str, worker_count: int = 0
    ) -> Timing:
        dataset = self._render_dataset(motion_paths, *settings, worker_count=worker_count)
        shutil.rmtree(dataset.directory)  # With passes, it occupies several gigabytes.
        return dataset.render_timing

    def _create_baseline_job(
        self, engine: str, resolution: tuple[int, int], frame_count: int
    ) -> Callable[[], Timing]:
        frame_count = 1 if self.is_smoke_test else frame_count
        arguments = "stock_blender", "time_engine", engine, frame_count, *resolution
        return lambda: Timing(frame_count, call_in_blender(*arguments))


def _compare_with_engine(
    workload: str,
    timing: Timing,
    engine: str,
    baseline_timing: Timing,
    target_speedup: int,
    scaling: str = "",
) -> Row:
    speedup = timing.frames_per_second / baseline_timing.frames_per_second
    return Row(
        workload,
        f"{timing.frames_per_second:.0f} frames/s",
        f"stock {engine}, {baseline_timing.frames_per_second:.2f}",
        f"{speedup:.0f}x",
        f"{target_speedup}x",
        speedup >= target_speedup,
        timing.peak_bytes if scaling else 0,
        scaling,
    )


def _compare_times(
    workload: str,
    measurement: str,
    baseline_text: str,
    timings: tuple[Timing, Timing, Timing],
    max_time_ratio: float,
) -> Row:
    """Build a row from the `timings` of the smaller job, the job and its baseline."""
    small_timing, timing, baseline_timing = timings
    time_ratio = timing.seconds / baseline_timing.seconds
    return Row(
        workload,
        measurement,
        baseline_text,
        f"{time_ratio:.2f}x the time",
        f"at most {max_time_ratio}x",
        time_ratio <= max_time_ratio,
        timing.peak_bytes,
        describe_scaling(small_timing, timing),
    )


def _sample_by_size(sorted_paths: list[Path], stride: int) -> list[Path]:
    """Return one path in every `stride` of `sorted_paths`, which are in order of file size."""
    return sorted_paths[stride // 2 :: stride] or sorted_paths[:1]
