"""A Blender process that renders clips: the bpy module in its own Python, or an executable."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from actlets_common.errors import ActletsError, EngineError
from actlets_common.parallel.errors import WorkerLostError
from actlets_common.parallel.watchdog import Watchdog
from mocap_synth import protocol
from mocap_synth.spec import ClipSpec

from .command import build_blender_command, get_blender_variables
from .devices import get_device_variables

type Message = tuple[dict[str, Any], dict[str, np.ndarray]]  # metadata, arrays

_OPENGL_HINT = """Blender could not create an OpenGL context. On Debian or Ubuntu, run
    apt-get install libegl1 libegl-mesa0 libgl1-mesa-dri
(Fedora: mesa-libEGL mesa-dri-drivers), or use --engine cycles without passes, which needs none."""
_STARTUP_HINT = """Blender did not start. If a library is missing, on Debian or Ubuntu run
    apt-get install libgl1 libxi6 libxxf86vm1 libxfixes3 libxrender1 libxkbcommon0 libsm6"""
# prctl(PR_SET_PDEATHSIG, SIGKILL) makes Linux kill the process when its parent exits. On other
# systems it exits when it next uses its pipes.
_WORKER_CODE = """\
import ctypes, sys
if sys.platform == "linux":
    ctypes.CDLL(None).prctl(1, 9)
import json, os
from mocap_synth.blender.worker import serve_requests
serve_requests(**json.loads(os.environ["MOCAP_SYNTH_WORKER"]))
"""
_PIPE_BUFFER_BYTES = 1 << 20
_STDERR_TAIL_LINE_COUNT = 3


class _StartupError(WorkerLostError, EngineError):
    """Blender failed to start. The pool retries once, and a second failure aborts the run."""


@dataclass(frozen=True)
class BlenderOptions:
    """The configuration of a Blender process."""

    executable: str | None  # None selects the bpy module.
    needs_opengl: bool
    thread_count: int
    timeout_seconds: float  # The maximum wait for a message.
    engine: str = "raster"
    device: str = "auto"


class BlenderProcess:
    """Renders one clip at a time. It implements `WorkerProcess`."""

    def __init__(self, command: list[str], options: BlenderOptions, working_directory: Path):
        """Start `command`, from `build_worker_command`, without waiting for Blender to load."""
        self._log_path = working_directory / "log"
        self._message_count = 0
        self._software: dict[str, str] = {}
        self.startup_warnings: list[str] = []
        self.watchdog = Watchdog(options.timeout_seconds, lambda: self._message_count, self.kill)
        self._process = self.watchdog.start_process(
            lambda: _spawn_blender(command, options, self._log_path)
        )
        assert self._process.stdin and self._process.stdout
        self._request_pipe, self._response_pipe = self._process.stdin, self._process.stdout

    @property
    def pid(self) -> int:
        return self._process.pid

    def get_software(self) -> dict[str, str]:
        """Wait for Blender to load, and return its `blender_version` and `renderer`."""
        if self._software:
            return self._software
        hint = _STARTUP_HINT
        try:
            self._wait_for_handshake()
            hint = _OPENGL_HINT
            self._software, _ = self._receive_message()
            self.startup_warnings = list(self._software.pop("warnings"))
        except WorkerLostError as error:
            raise _StartupError(f"{hint}\n{error}") from error
        return self._software

    def render(self, spec: ClipSpec) -> Iterator[Message]:
        """Yield the message with the clip's tracks, and then one message for each of its T frames.

        The tracks have the keys and shapes of the clip's .npz file. A frame has `colour`, a
        (height, width, 4) uint8 array, and each pass of `spec`. Call `get_software` first.
        """
        with self._detect_failure():
            protocol.send_message(self._request_pipe, **spec.to_dict())
        metadata, tracks = self._receive_message()
        yield metadata, tracks
        for _ in range(len(tracks["joints_2d"])):
            yield self._receive_message()

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self.kill()
        self._process.wait()
        self.watchdog.stop()
        self._response_pipe.close()
        with suppress(BrokenPipeError):
            self._request_pipe.close()

    def _wait_for_handshake(self) -> None:
        """Copy Blender's start-up output to the log, up to the handshake line."""
        with self._detect_failure(), self._log_path.open("ab") as log_file:
            while (line := self._response_pipe.readline()) != protocol.HANDSHAKE:
                if not line:
                    raise EOFError
                log_file.write(line)

    def _receive_message(self) -> Message:
        with self._detect_failure():
            metadata, arrays = protocol.receive_message(self._response_pipe)
        self._message_count += 1
        if "error" in metadata:
            raise (EngineError if metadata["is_fatal"] else ActletsError)(metadata["error"])
        return metadata, arrays

    @contextmanager
    def _detect_failure(self) -> Iterator[None]:
        """Raise a WorkerLostError if Blender exits or times out during the block's pipe I/O."""
        with self.watchdog.monitor_progress():
            try:
                yield
            except (EOFError, BrokenPipeError) as error:
                exit_status = self._process.wait()
                stderr_tail = self._read_stderr_tail()
                raise self.watchdog.build_error("Blender", exit_status, stderr_tail) from error

    def _read_stderr_tail(self) -> str:
        try:
            lines = self._log_path.read_text("utf-8", "replace").strip().splitlines()
        except FileNotFoundError:  # A cancelled run has removed the working directory.
            return ""
        return "".join(f"\n    {line}" for line in lines[-_STDERR_TAIL_LINE_COUNT:])


def build_worker_command(executable: str | None) -> list[str]:
    """Return the command of a Blender process. The first call may install the bpy module."""
    return build_blender_command(_WORKER_CODE, executable)


def _spawn_blender(
    command: list[str], options: BlenderOptions, log_path: Path
) -> subprocess.Popen[bytes]:
    """Start `command` in the directory of `log_path`, which receives its standard error."""
    with log_path.open("ab") as log_file:
        return subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log_file,
            pipesize=_PIPE_BUFFER_BYTES,
            cwd=log_path.parent,
            env=_build_variables(options, log_path.parent),
            start_new_session=True,  # The parent handles Ctrl-C, and kills this process.
        )


def _build_variables(options: BlenderOptions, temporary_directory: Path) -> dict[str, str]:
    worker_arguments = {
        "needs_opengl": options.needs_opengl,
        "thread_count": options.thread_count,
        "cycles_device": options.device if options.engine == "cycles" else None,
    }
    return (
        get_blender_variables()
        | get_device_variables(options.device)
        | {
            "MOCAP_SYNTH_WORKER": json.dumps(worker_arguments),
            "TMPDIR": str(temporary_directory),
            # The processes already occupy every CPU, so more threads would only add contention.
            "LP_NUM_THREADS": str(options.thread_count if options.thread_count > 1 else 0),
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
        }
    )
