"""Time and peak memory of `actlets evaluate youtube --no-cache` at the real dataset's size.

    python benchmarks/evaluate_scale.py YOUTUBE [--groups 25] [OPTIONS OF EVALUATE]

YOUTUBE is any part of YouTube Actions. Its clips are copied to make 1,168 clips in 11 classes and
25 groups. Every fold has copies of its test clips in its training set, so the accuracy is invalid.
"""

import argparse
import itertools
import json
import tempfile
from pathlib import Path

import av
import psutil
from measurement import measure_actlets, measure_farneback_seconds

from actlets_recognition.evaluation.protocols.youtube import CLASS_BY_STEM, YouTubeProtocol

GROUP_COUNT = 25


def copy_clip(source_path: Path, target_path: Path) -> int:
    """Remux a clip and return its frame count. A unique title makes its checksum unique."""
    target_path.parent.mkdir(parents=True, exist_ok=True)
    with (
        av.open(source_path) as input_container,
        av.open(target_path, "w", format="avi") as output_container,
    ):
        output_container.metadata["title"] = target_path.stem
        stream = output_container.add_stream_from_template(
            input_container.streams.video[0], opaque=True
        )
        stream.time_base = input_container.streams.video[0].time_base
        packets = [packet for packet in input_container.demux(video=0) if packet.size]
        for packet in packets:
            packet.stream = stream
            output_container.mux(packet)
    return len(packets)


def write_dataset(source_paths: list[Path], output_directory: Path, group_count: int) -> int:
    """Write the first `group_count` groups of the full dataset, and return their frame count."""
    frame_count, source_cycle = 0, itertools.cycle(source_paths)
    for stem, label in CLASS_BY_STEM.items():
        for index in range(YouTubeProtocol.official_clip_counts[label]):
            clip_index, group_index = divmod(index, GROUP_COUNT)
            source_path, name = next(source_cycle), f"v_{stem}_{group_index + 1:02}"
            if group_index < group_count:
                frame_count += copy_clip(
                    source_path, output_directory / label / name / f"{name}_{clip_index + 1:02}.avi"
                )
    return frame_count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], allow_abbrev=False)
    parser.add_argument("youtube", type=Path)
    parser.add_argument(
        "--groups", type=int, default=GROUP_COUNT, choices=range(2, GROUP_COUNT + 1)
    )
    arguments, evaluate_options = parser.parse_known_args()
    source_paths = [example.source.path for example in YouTubeProtocol(arguments.youtube).examples]
    with tempfile.TemporaryDirectory() as temporary_directory:
        data_directory, output_directory = (
            Path(temporary_directory, "data"),
            Path(temporary_directory, "out"),
        )
        frame_count = write_dataset(source_paths, data_directory, arguments.groups)
        usage = measure_actlets(
            "evaluate",
            "youtube",
            data_directory,
            "--no-cache",
            "--out",
            output_directory,
            *evaluate_options,
        )
        results = json.loads((output_directory / "results.json").read_text(encoding="utf-8"))
    cpu_seconds = usage.cpu_seconds
    print(f"{results['clips']:,} clips, {frame_count:,} frames, {results['folds']} folds")
    print(f"Channels: {', '.join(results['channels'])}")
    print(f"Wall time: {usage.wall_seconds / 60:.1f} min, with {psutil.cpu_count()} cores")
    time_ratio = cpu_seconds / frame_count / measure_farneback_seconds(source_paths[0])
    print(f"CPU time: {cpu_seconds / 60:.1f} min, {time_ratio:.2f} of Farnebäck flow's per frame")
    print(f"Peak memory of all processes: {usage.peak_bytes / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
