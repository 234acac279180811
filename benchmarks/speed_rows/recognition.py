"""The rows whose inputs are real videos."""

import multiprocessing
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, cached_property, partial
from itertools import islice
from pathlib import Path

import av
import cv2
from measurement import measure_actlets, measure_farneback_seconds
from threadpoolctl import threadpool_limits
from timing import Timing, get_peak_bytes, measure_cpu_seconds, run_interleaved

from actlets_common.io.listing import list_visible_entries
from actlets_common.video.source import VIDEO_SUFFIXES, Video
from actlets_common.video.writer import open_video_writer
from tests.support.fault_injection import build_command

from . import Row, describe_scaling

FPS = 25
CLASS_COUNT = 3
LOOP_FRAME_COUNT = 50
DENSE_TRAJECTORY_TIME_RATIO = 3.0  # extraction time, relative to Farnebäck flow

type Workload = Callable[[Path], object]


class RecognitionSuite:
    def __init__(self, videos_directory: Path, working_directory: Path, is_smoke_test: bool):
        self.videos_directory, self.working_directory = videos_directory, working_directory
        self.is_smoke_test = is_smoke_test
        video_paths, clip_count = _find_videos(videos_directory), 1 if is_smoke_test else 12
        if not video_paths:
            sys.exit(f"error: {videos_directory}: contains no video files")
        self.clip_paths = video_paths[:: max(1, len(video_paths) // clip_count)][:clip_count]

    def measure_predict(self) -> list[Row]:
        create_workload = partial(_create_predict_workload, self.model_path)
        title = "`predict`, `best` recipe, file to label"
        return [self._compare_with_flow(title, create_workload, 10)]

    def measure_paper(self) -> list[Row]:
        title = "the `paper` actlet channel, file to vector"
        return [self._compare_with_flow(title, _create_paper_workload, 4)]

    def measure_stip(self) -> list[Row]:
        title = "Harris3D with HOG/HOF, file to points"
        return [self._compare_with_flow(title, _create_stip_workload, 4)]

    def measure_start(self) -> list[Row]:
        video_path = self.write_looped_video((320, 240), 4 * FPS)
        rows = []
        for title, arguments, target_seconds in (
            ("`actlets --help`", ["--help"], 0.3),
            ("`predict` on one 4 s clip", ["predict", self.model_path, video_path], 2),
        ):
            run_count = 2 if self.is_smoke_test else 4
            _, *warm_run_seconds = (
                _time_command(build_command(*arguments)) for _ in range(run_count)
            )
            median_seconds = statistics.median(warm_run_seconds)
            rows.append(
                Row(
                    title,
                    "",
                    "",
                    f"{median_seconds:.2f} s",
                    f"{target_seconds} s",
                    median_seconds <= target_seconds,
                )
            )
        return rows

    def measure_long(self) -> list[Row]:
        frame_count = 2 * LOOP_FRAME_COUNT if self.is_smoke_test else 600 * FPS

        def time_predict(video_frame_count: int) -> Timing:
            video_path = self.write_looped_video((1920, 1080), video_frame_count)
            return measure_actlets("predict", self.model_path, video_path).to_timing(
                video_frame_count
            )

        frame_counts = max(LOOP_FRAME_COUNT, frame_count // 10), frame_count
        jobs = [partial(time_predict, video_frame_count) for video_frame_count in frame_counts]
        small_timing, timing = run_interleaved(jobs, 1 if self.is_smoke_test else 2)
        # 10% is allowed for the noise between two runs.
        is_linear = timing.frames_per_second >= 0.9 * small_timing.frames_per_second
        return [
            Row(
                f"`predict` on {frame_count / FPS / 60:.0f} minutes of 1080p",
                f"{timing.seconds:.0f} s",
                "",
                f"{timing.peak_bytes / 1e9:.2f} GB",
                "under 1 GB, and linear time",
                timing.peak_bytes < 1e9 and is_linear,
                timing.peak_bytes,
                describe_scaling(small_timing, timing),
            )
        ]

    @cached_property
    def model_path(self) -> Path:
        path = self.working_directory / "speed.model"
        clips_directory = self.copy_classes(2 if self.is_smoke_test else 5)
        measure_actlets("fit", clips_directory, "--no-cache", "--out", path)
        return path

    def copy_classes(self, clips_per_class: int) -> Path:
        """Return a directory with `clips_per_class` clips of each of `CLASS_COUNT` classes."""
        target_directory = self.working_directory / f"classes-{clips_per_class}"
        class_directories = [
            path for path in list_visible_entries(self.videos_directory) if path.is_dir()
        ]
        for class_directory in class_directories[:CLASS_COUNT]:
            (target_directory / class_directory.name).mkdir(parents=True, exist_ok=True)
            for video_path in _find_videos(class_directory)[-clips_per_class:]:
                shutil.copy(video_path, target_directory / class_directory.name)
        return target_directory

    def write_looped_video(self, resolution: tuple[int, int], frame_count: int) -> Path:
        """Write the start of a real clip, at `resolution`, looped forwards and backwards."""
        loop_path, path = (
            self.working_directory / f"loop-{resolution[1]}-{name}.mp4"
            for name in ("once", frame_count)
        )
        if not loop_path.exists():
            frames = list(
                islice(Video(self.clip_paths[0]).frames(colour=True), LOOP_FRAME_COUNT // 2)
            )
            with open_video_writer(loop_path, FPS, 23) as write_frame:
                for frame in frames + frames[::-1]:
                    write_frame(cv2.resize(frame, resolution, interpolation=cv2.INTER_CUBIC))
        with av.open(loop_path) as template_container, av.open(path, "w") as output_container:
            source_stream = template_container.streams.video[0]
            output_stream = output_container.add_stream_from_template(source_stream, opaque=True)
            for repeat_index in range(frame_count // source_stream.frames):
                with av.open(loop_path) as input_container:
                    for packet in filter(
                        lambda packet: packet.size, input_container.demux(video=0)
                    ):
                        packet.pts += repeat_index * source_stream.duration
                        packet.dts += repeat_index * source_stream.duration
                        packet.stream = output_stream
                        output_container.mux(packet)
        return path

    def _compare_with_flow(
        self, title: str, create_workload: Callable[[], Workload], target_speedup: int
    ) -> Row:
        frame_counts = (LOOP_FRAME_COUNT, LOOP_FRAME_COUNT * (1 if self.is_smoke_test else 10))
        loop_paths = [
            self.write_looped_video((320, 240), frame_count) for frame_count in frame_counts
        ]
        # A new process, so that the peak memory is the workload's.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            future = pool.submit(_time_workload, create_workload, loop_paths, self.clip_paths)
            small_timing, large_timing, timing, flow_cpu_seconds = future.result()
        speedup = DENSE_TRAJECTORY_TIME_RATIO * flow_cpu_seconds / timing.seconds
        return Row(
            f"{title}, {len(self.clip_paths)} clips",
            f"{1000 / timing.frames_per_second:.1f} CPU ms per frame",
            f"Farnebäck, {1000 * flow_cpu_seconds / timing.frame_count:.1f}",
            f"{speedup:.1f}x dense trajectories",
            f"{target_speedup}x",
            speedup >= target_speedup,
            timing.peak_bytes,
            describe_scaling(small_timing, large_timing),
        )


def _find_videos(directory: Path) -> list[Path]:
    paths = directory.rglob("[!.]*")
    return sorted(path for path in paths if path.suffix.lower() in VIDEO_SUFFIXES)


def _time_command(command: list[str]) -> float:
    start_time = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start_time


def _time_workload(
    create_workload: Callable[[], Workload], loop_paths: list[Path], clip_paths: list[Path]
) -> tuple[Timing, Timing, Timing, float]:
    """Time, on one thread, each loop, all the clips, and Farnebäck flow on as many frames."""
    workload = create_workload()
    count_frames = cache(lambda path: sum(1 for _ in Video(path).frames(height=32)))

    def time_video(path: Path) -> Timing:
        cpu_seconds = measure_cpu_seconds(partial(workload, path))
        return Timing(count_frames(path), cpu_seconds, get_peak_bytes())

    cv2.setNumThreads(1)
    workload(loop_paths[0])  # imports and JIT compilation
    cpu_seconds = flow_cpu_seconds = 0.0
    with threadpool_limits(1):
        small_timing, large_timing = map(time_video, loop_paths)
        for path in clip_paths:
            cpu_seconds += time_video(path).seconds
            flow_cpu_seconds += measure_farneback_seconds(path) * count_frames(path)
    total_timing = Timing(sum(map(count_frames, clip_paths)), cpu_seconds, get_peak_bytes())
    return small_timing, large_timing, total_timing, flow_cpu_seconds


def _create_predict_workload(model_path: Path) -> Workload:
    import actlets

    model = actlets.load_model(model_path)
    return lambda path: actlets.predict(model, [path], workers=1)


def _create_paper_workload() -> Workload:
    from actlets_recognition.features.channels.actlet import ActletChannel
    from actlets_recognition.features.clip import Clip
    from actlets_training.bank import Bank

    channel = ActletChannel(Bank.pretrained("paper"))
    return lambda path: channel.extract(Clip(Video(path)))


def _create_stip_workload() -> Workload:
    from actlets_recognition.stip import extract_video_stips

    return partial(extract_video_stips, height=240)
