"""Parallel execution on a Dask cluster: the code that runs inside `dask worker`."""

import hashlib
import os
import pickle
import platform
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from pathlib import Path

from dask.typing import Key
from distributed import Worker, get_worker

from .errors import ClusterError
from .resources import WorkerResources, run_task

_SOURCE_PACKAGE_NAMES = (
    "actlets_common",
    "actlets_recognition",
    "actlets_render",
    "actlets_training",
    "mocap_synth",
)
# The distributions that can affect a result. Blender's version is compared with the dataset's.
_DISTRIBUTION_NAMES = (
    "actlets",
    "av",
    "h5py",
    "numba",
    "numpy",
    "opencv-python-headless",
    "scikit-learn",
    "scipy",
    "torch",
    "transformers",
)
_IDLE_TIMEOUT_SECONDS = 10
_POLL_INTERVAL_SECONDS = 0.5


@dataclass
class _RunState:
    """The state of one client's run on this Dask worker."""

    resources: WorkerResources = field(default_factory=WorkerResources)
    running_task_keys: set[Key] = field(default_factory=set)
    last_completion_time: float = 0


_runs_by_id: dict[str, _RunState] = {}
_runs_lock = threading.RLock()


@cache
def get_software_versions() -> dict[str, str]:
    """Return the versions and the source checksum that must be equal on every machine."""
    source_hash = hashlib.sha256()
    for spec in filter(None, map(find_spec, _SOURCE_PACKAGE_NAMES)):
        for source_path in sorted(Path(str(spec.origin)).parent.rglob("[!.]*.py")):
            source_hash.update(source_path.read_bytes())
    versions = {"Python": ".".join(platform.python_version_tuple()[:2])}
    for name in _DISTRIBUTION_NAMES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions | {"the checksum of actlets' source": source_hash.hexdigest()[:12]}


def execute_task(
    run_id: str,
    expected_versions: dict[str, str],
    required_paths: Sequence[str],
    pickled_task: bytes,
    pickled_item: bytes,
) -> bytes:
    """Validate this machine's software and paths, run the task, and return its pickled result."""
    worker = get_worker()
    worker_name = f"the worker {worker.address} on {platform.node()}"
    _validate_software(worker_name, expected_versions)
    _validate_paths(worker_name, required_paths)
    task_key = worker.get_current_task()
    with _runs_lock:
        if run_id not in _runs_by_id:
            _runs_by_id[run_id] = _RunState()
            threading.Thread(target=_monitor_run, args=(worker, run_id), daemon=True).start()
        run_state = _runs_by_id[run_id]
        run_state.running_task_keys.add(task_key)
    try:
        task, item = pickle.loads(pickled_task), pickle.loads(pickled_item)
        return pickle.dumps(run_task(task, run_state.resources, item))
    finally:
        with _runs_lock:
            run_state.running_task_keys.discard(task_key)
            run_state.last_completion_time = time.monotonic()


def close_run(run_id: str) -> None:
    """Kill the run's processes on this worker, and remove its temporary directories."""
    with _runs_lock:
        if run_state := _runs_by_id.pop(run_id, None):
            run_state.resources.close()


def _validate_software(worker_name: str, expected_versions: dict[str, str]) -> None:
    for name, actual_version in get_software_versions().items():
        if expected_versions.get(name, actual_version) != actual_version:
            raise ClusterError(
                f"{worker_name} has different software: {name} is {actual_version}, expected "
                f"{expected_versions[name]}. Restart `dask worker` from the environment that "
                "runs this command."
            )


def _validate_paths(worker_name: str, required_paths: Sequence[str]) -> None:
    for path in required_paths:
        if not os.access(path, os.R_OK):
            raise ClusterError(
                f"{worker_name} cannot read {path}. Workers need the inputs, the output, actlets "
                "and its cache directory (ACTLETS_CACHE) at the same paths, on a shared file "
                "system."
            )


def _monitor_run(worker: Worker, run_id: str) -> None:
    """Close the run when it is idle or cancelled. Dask cannot interrupt a running task."""
    while True:
        time.sleep(_POLL_INTERVAL_SECONDS)
        with _runs_lock:
            if not (run_state := _runs_by_id.get(run_id)):
                return
            task_states = {
                getattr(worker.state.tasks.get(key), "state", None)
                for key in run_state.running_task_keys
            }
            idle_seconds = 0 if task_states else time.monotonic() - run_state.last_completion_time
            if idle_seconds > _IDLE_TIMEOUT_SECONDS or task_states == {"cancelled"}:
                close_run(run_id)
