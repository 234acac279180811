"""The time to build and to use the viewer, for as many clips as CMU has.

python benchmarks/viewer_speed.py DATASET [CLIPS]

The dataset's clips are repeated under new names, as hard links beside it. It needs chromium.
"""

import os
import shutil
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

from playwright.sync_api import sync_playwright

from actlets_render.dataset.layout import HEADER_NAME, MANIFEST_NAME, get_clip_path
from actlets_render.dataset.reader import Dataset
from actlets_render.viewer.page import view_dataset

CMU_CLIP_COUNT = 2548
WAIT_FOR_PAINT_SCRIPT = "new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve)))"


def repeat_dataset(dataset: Dataset, output_directory: Path, clip_count: int) -> None:
    (output_directory / "clips").mkdir(parents=True)
    shutil.copy(dataset.directory / HEADER_NAME, output_directory)
    with (output_directory / MANIFEST_NAME).open("w", encoding="utf-8") as manifest_file:
        for index, clip in zip(range(clip_count), cycle(dataset.clips)):
            clip_copy = clip.model_copy(update={"id": f"{clip.id}-{index}"})
            for suffix in (".mp4", ".npz"):
                os.link(
                    dataset.get_display_path(clip, suffix),
                    get_clip_path(output_directory, clip_copy.id, suffix),
                )
            print(clip_copy.model_dump_json(), file=manifest_file)


def time_interactions(page_path: Path) -> None:
    """Print the CPU time of the page's main thread: scripts, style, layout and painting."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(120_000)
        devtools = page.context.new_cdp_session(page)
        devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
        actions = {
            "open": lambda: page.goto(page_path.as_uri()),
            "next clip": lambda: page.keyboard.press("n"),
            "search": lambda: page.fill("[name=text]", "w"),
            "coverage": lambda: page.goto(page_path.as_uri() + "#tab=coverage"),
        }
        previous_seconds = 0.0
        for name, action in actions.items():
            action()
            page.wait_for_selector("#overlay[data-frame]", state="attached")
            page.evaluate(WAIT_FOR_PAINT_SCRIPT)
            metrics = devtools.send("Performance.getMetrics")["metrics"]
            total_seconds = next(
                metric["value"] for metric in metrics if metric["name"] == "TaskDuration"
            )
            print(f"{name}: {1000 * (total_seconds - previous_seconds):.0f} CPU ms")
            previous_seconds = total_seconds


def main(source_directory: Path, clip_count: int) -> None:
    with tempfile.TemporaryDirectory(dir=source_directory.resolve().parent) as temporary_directory:
        dataset_directory = Path(temporary_directory, "dataset")
        repeat_dataset(Dataset.open(source_directory), dataset_directory, clip_count)
        for name in ("build", "rebuild"):
            start_time = time.process_time()
            page_path = view_dataset(dataset_directory).page
            print(f"{name}: {time.process_time() - start_time:.1f} CPU s")
        file_stats = [file.stat() for file in page_path.parent.rglob("*.*")]
        byte_count = sum(stat.st_size for stat in file_stats if stat.st_nlink == 1)
        frame_count = sum(clip.frames for clip in Dataset.open(dataset_directory).clips)
        print(
            f"{frame_count} frames; {byte_count / 1e6:.0f} MB, "
            f"the page {page_path.stat().st_size / 1e6:.2f} MB"
        )
        time_interactions(page_path)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else CMU_CLIP_COUNT)
