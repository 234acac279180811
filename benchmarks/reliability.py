"""Fault injection: each scenario interrupts real runs, and compares the output with a reference.

    python benchmarks/reliability.py MOTIONS SCENARIO... [--commands render train evaluate]

It raises AssertionError at the first deviation from docs/reliability.md.
"""

import argparse
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import psutil

from actlets_common.io.checksums import compute_checksum
from tests.support.fault_injection import (
    CommandProcess,
    compute_tree_checksums,
    find_running_processes,
    is_writing,
    list_worker_processes,
    start_dask_cluster,
    wait_until,
)

KILL_COUNT = 20
RENDER_SETTINGS = ("resolution=[160, 120]", "max_seconds=2", "passes=[mask]")


@dataclass(frozen=True)
class Workload:
    """One command under test. It writes only below the directory that it is passed."""

    name: str
    start_command: Callable[..., CommandProcess]
    compute_checksums: Callable[[Path], dict[str, str]]


@dataclass(frozen=True)
class FaultInjectionSuite:
    motions_directory: Path
    command_names: list[str]
    videos_directory: Path | None
    small_disk_directory: Path | None
    working_directory: Path

    def start_render(
        self, directory: Path, *options: object, worker_count: int = 2
    ) -> CommandProcess:
        return CommandProcess(
            *self._build_render_arguments(directory), "--workers", worker_count, *options
        )

    def _build_render_arguments(self, directory: Path) -> list[object]:
        settings = [argument for setting in RENDER_SETTINGS for argument in ("--set", setting)]
        return [
            "render",
            "--motions",
            self.motions_directory,
            "--out",
            directory / "out",
            *settings,
        ]

    def start_train(
        self, directory: Path, *options: object, worker_count: int = 2
    ) -> CommandProcess:
        dataset_directory = self.ensure_reference_run(self.workloads_by_name["render"]) / "out"
        bank_path = directory / "out" / "my.bank"
        arguments = "--out", bank_path, "--recipe", "paper", "--workers", worker_count
        return CommandProcess(
            "train", dataset_directory, *arguments, *options, ACTLETS_CACHE=directory / "cache"
        )

    def start_evaluate(
        self, directory: Path, *options: object, worker_count: int = 2
    ) -> CommandProcess:
        arguments = (
            "folder",
            self.videos_directory,
            "--out",
            directory / "out",
            "--workers",
            worker_count,
        )
        return CommandProcess("evaluate", *arguments, *options, ACTLETS_CACHE=directory / "cache")

    @cached_property
    def workloads_by_name(self) -> dict[str, Workload]:
        workloads = [
            Workload(
                "render",
                self.start_render,
                lambda directory: compute_tree_checksums(directory / "out"),
            ),
            Workload(
                "train",
                self.start_train,
                lambda directory: {"bank": compute_checksum(directory / "out/my.bank")},
            ),
            Workload(
                "evaluate",
                self.start_evaluate,
                lambda directory: compute_tree_checksums(directory / "out"),
            ),
        ]
        return {workload.name: workload for workload in workloads}

    @property
    def workloads(self) -> list[Workload]:
        return [self.workloads_by_name[name] for name in self.command_names]

    def assert_matches_reference(self, workload: Workload, directory: Path) -> None:
        actual_checksums, expected_checksums = (
            workload.compute_checksums(run_directory).items()
            for run_directory in (directory, self.ensure_reference_run(workload))
        )
        assert actual_checksums == expected_checksums, (
            f"{directory} differs in {sorted(dict(actual_checksums ^ expected_checksums))}"
        )
        assert not list(Path(os.environ["TMPDIR"]).glob("actlets-*")), "actlets-* remains in TMPDIR"

    def ensure_reference_run(self, workload: Workload) -> Path:
        """Return the directory of an uninterrupted run of `workload`, which runs on first use."""
        directory = self.working_directory / f"reference {workload.name}"
        if not directory.exists():
            workload.start_command(directory, worker_count=1).wait_for_success()
        return directory

    def run_kills_scenario(self) -> None:
        """Send SIGKILL alternately to the driver and to its process group, on one dataset."""
        workload, directory = self.workloads_by_name["render"], self.working_directory / "kills"
        rng = random.Random(0)
        output_directory, kill_counts = directory / "out", Counter[str]()
        self.ensure_reference_run(workload)
        for kill_index in range(KILL_COUNT):
            initial_clip_count, start_time = _count_clips(output_directory), time.monotonic()
            command_process = workload.start_command(directory)
            # Four kills in five wait for the first write, or nearly all would be during start-up.
            if kill_index % 5 < 4:
                wait_until(partial(_is_writing_with_workers, command_process.process))
                startup_seconds = time.monotonic() - start_time
                time.sleep(rng.random() * startup_seconds / 4)
            else:
                time.sleep(rng.random() * startup_seconds)
            assert command_process.is_running(), (
                f"the render finished before kill {kill_index + 1} of {KILL_COUNT}"
            )
            worker_processes = command_process.send_signal(
                signal.SIGKILL, group=kill_index % 2 == 1
            )
            command_process.wait_for_exit()
            assert not find_running_processes(worker_processes), (
                "a worker is running after the driver exited"
            )
            assert len(list(Path(os.environ["TMPDIR"]).glob("actlets-*/"))) <= 1
            kill_counts["with a partial file"] += any(output_directory.rglob(".partial-*"))
            kill_counts["with new completed clips"] += (
                _count_clips(output_directory) > initial_clip_count
            )
        stderr = workload.start_command(directory).wait_for_success()
        self.assert_matches_reference(workload, directory)
        print(
            f"{KILL_COUNT} kills, {dict(kill_counts)}. Then: {stderr.splitlines()[-1]} Identical."
        )

    def run_signals_scenario(self) -> None:
        """Send SIGINT, SIGTERM and SIGKILL. Then kill a worker, and start a concurrent run."""
        for workload in self.workloads:
            self.ensure_reference_run(workload)
            directory = self.working_directory / f"signals {workload.name}"
            for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
                command_process = _start_and_wait_for_output(workload, directory)
                start_time = time.monotonic()
                worker_processes = command_process.send_signal(
                    signal_number, group=signal_number == signal.SIGINT
                )
                exit_status, _ = command_process.wait_for_exit()
                exit_seconds = time.monotonic() - start_time
                is_sigkill = signal_number == signal.SIGKILL
                expected_status = -signal_number if is_sigkill else 128 + signal_number
                assert exit_status == expected_status, (
                    f"exit status {exit_status} != {expected_status}"
                )
                assert not find_running_processes(worker_processes)
                print(
                    f"{workload.name}: {signal_number.name}: status {exit_status} "
                    f"after {exit_seconds:.1f} s"
                )
            command_process = _start_and_wait_for_output(workload, directory)
            list_worker_processes(command_process.process)[0].kill()
            command_process.process.suspend()  # so that it cannot exit before the next run starts
            concurrent_process = workload.start_command(directory)
            wait_until(concurrent_process.read_stderr)
            command_process.process.resume()
            command_process.wait_for_success()
            exit_status, stderr = concurrent_process.wait_for_exit()
            self.assert_matches_reference(workload, directory)
            print(f"{workload.name}: second run: status {exit_status}: {stderr.splitlines()[0]}")
            print(f"{workload.name}: identical, though a worker was killed")

    def run_shards_scenario(self) -> None:
        workload, directory = self.workloads_by_name["render"], self.working_directory / "shards"
        shard_processes = [
            workload.start_command(directory, "--shard", f"{shard_number}/3", worker_count=1)
            for shard_number in (1, 2, 3)
        ]
        wait_until(
            lambda: is_writing(shard_processes[0].process) and _count_clips(directory / "out") > 3
        )
        shard_processes[0].send_signal(signal.SIGKILL)
        shard_processes[0] = workload.start_command(directory, "--shard", "1/3", worker_count=1)
        for command_process in shard_processes:
            command_process.wait_for_success()
        self.assert_matches_reference(workload, directory)
        print("Three concurrent shards, one killed and restarted: identical.")

    def run_cluster_scenario(self) -> None:
        """Run each command on two Dask workers, and kill one during a task."""
        with start_dask_cluster(self.working_directory / "dask") as cluster:
            stable_worker = cluster.add_worker()
            for workload in self.workloads:
                self.ensure_reference_run(workload)
                killed_worker = cluster.add_worker()
                directory = self.working_directory / f"cluster {workload.name}"
                command_process = workload.start_command(directory, "--scheduler", cluster.address)
                wait_until(partial(_is_worker_active, killed_worker, directory))
                orphan_processes = list_worker_processes(killed_worker)
                killed_worker.kill()
                command_process.wait_for_success()
                assert not find_running_processes(
                    orphan_processes + list_worker_processes(stable_worker)
                )
                self.assert_matches_reference(workload, directory)
                print(f"{workload.name} on Dask, one worker of two killed: identical.")
            directory = self.working_directory / "cluster driver"
            command_process = self.start_render(directory, "--scheduler", cluster.address)
            wait_until(lambda: _count_clips(directory / "out") > 1)
            blender_processes, start_time = list_worker_processes(stable_worker), time.monotonic()
            command_process.send_signal(signal.SIGKILL)
            assert blender_processes and not find_running_processes(blender_processes, 30)
            print(f"Driver killed: Blender exited {time.monotonic() - start_time:.0f} s later.")

    def run_slurm_scenario(self) -> None:
        """Run the manual's recipe with one job on loopback, and fake sbatch and scancel."""
        directory = self.working_directory / "slurm"
        directory.mkdir(parents=True)
        page_text = (Path(__file__).parents[1] / "docs" / "clusters.md").read_text()
        key_script, driver_script, _ = re.findall(
            r"```\w+\n(.*?)```", page_text.partition("## SLURM")[2], re.DOTALL
        )
        replacements = {'"ib0"': '"lo"', "cores=16": "cores=2", "jobs=10": "jobs=1"}
        for documented_text, local_text in replacements.items():
            assert documented_text in driver_script, f"docs/clusters.md has no {documented_text}"
            driver_script = driver_script.replace(documented_text, local_text)
        fake_commands = {
            "sbatch": 'cp "$1" job.sh; setsid bash job.sh >job.log 2>&1 & echo $!',
            "scancel": 'kill -- "-$1" || true',
        }
        for name, script in fake_commands.items():
            (directory / name).write_text(f"#!/bin/bash\n{script}\n")
            (directory / name).chmod(0o755)
        subprocess.run(["bash", "-ec", key_script], cwd=directory, check=True, capture_output=True)
        variables = {"PATH": f"{directory}:{os.environ['PATH']}", "DASK_CONFIG": "keys/dask.yaml"}
        command = [
            sys.executable,
            "-c",
            driver_script,
            *map(str, self._build_render_arguments(directory)),
        ]
        subprocess.run(command, cwd=directory, env=os.environ | variables, check=True)
        self.assert_matches_reference(self.workloads_by_name["render"], directory)
        print(f"{(directory / 'job.sh').read_text()}The SLURM recipe: identical.")

    def run_disk_scenario(self) -> None:
        """Fill a real file system almost completely, and then free it."""
        for workload in self.workloads:
            required_bytes = sum(
                file.stat().st_size
                for file in _list_output_files(self.ensure_reference_run(workload))
            )
            directory = Path(tempfile.mkdtemp(dir=self.small_disk_directory))
            filler_path = directory / "filler"
            for free_bytes in (0, required_bytes // 20, required_bytes // 2):
                filler_path.unlink(missing_ok=True)
                with filler_path.open("wb") as file:
                    os.posix_fallocate(
                        file.fileno(), 0, shutil.disk_usage(directory).free - free_bytes
                    )
                exit_status, stderr = workload.start_command(directory).wait_for_exit()
                assert exit_status == 1 and "No space left" in stderr, stderr
                assert not list(directory.rglob(".partial-*"))
                print(f"{workload.name}, {free_bytes} bytes free: {stderr.splitlines()[-2]}")
            filler_path.unlink()
            workload.start_command(directory).wait_for_success()
            self.assert_matches_reference(workload, directory)
            print(f"{workload.name}: identical, after freeing space")
            shutil.rmtree(directory)


def _is_writing_with_workers(process: psutil.Process) -> bool:
    return is_writing(process) and bool(list_worker_processes(process))


def _count_clips(dataset_directory: Path) -> int:
    return len(list(dataset_directory.glob("clips/[!.]*.mp4")))


def _list_output_files(directory: Path) -> list[Path]:
    paths = (Path(parent, name) for parent, _, names in os.walk(directory) for name in names)
    return [path for path in paths if not path.name.startswith(".")]


def _is_worker_active(worker: psutil.Process, directory: Path) -> bool:
    """Return whether `worker` has a child process, and `directory` more than four output files."""
    return bool(list_worker_processes(worker)) and len(_list_output_files(directory)) > 4


def _start_and_wait_for_output(workload: Workload, directory: Path) -> CommandProcess:
    """Start a run, and wait until it has workers and has completed a file."""
    initial_paths, command_process = (
        set(_list_output_files(directory)),
        workload.start_command(directory),
    )

    def has_new_output() -> bool:
        assert command_process.is_running(), command_process.wait_for_exit()
        new_paths = set(_list_output_files(directory)) - initial_paths
        return bool(list_worker_processes(command_process.process)) and any(
            path.suffix == ".npz" for path in new_paths
        )

    wait_until(has_new_output)
    return command_process


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("motions", type=Path)
    parser.add_argument(
        "scenarios", nargs="+", choices=("kills", "signals", "shards", "cluster", "slurm", "disk")
    )
    parser.add_argument("--videos", type=Path, help="for evaluate: DIR/<class>/<clip>")
    parser.add_argument(
        "--commands", nargs="+", choices=("render", "train", "evaluate"), default=["render"]
    )
    parser.add_argument("--small-disk", type=Path, help="a file system that may be filled")
    parser.add_argument("--keep", type=Path, help="a working directory that is not deleted")
    arguments = parser.parse_args()
    if "evaluate" in arguments.commands and not arguments.videos:
        parser.error("--commands evaluate requires --videos")
    if "disk" in arguments.scenarios and not arguments.small_disk:
        parser.error("the disk scenario requires --small-disk")
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.environ["TMPDIR"] = temporary_directory
        suite = FaultInjectionSuite(
            arguments.motions.absolute(),
            arguments.commands,
            arguments.videos,
            arguments.small_disk,
            (arguments.keep or Path(temporary_directory, "work")).absolute(),
        )
        for scenario in arguments.scenarios:
            getattr(suite, f"run_{scenario}_scenario")()


if __name__ == "__main__":
    main()
