"""Messages between the host and a Blender worker: one line of JSON, then raw array data."""

import json
from typing import IO, Any

import numpy as np

# Blender writes to the same stream during start-up. Messages begin after this line.
HANDSHAKE = b"mocap_synth worker\n"


def send_message(
    stream: IO[bytes], arrays: dict[str, np.ndarray] | None = None, **metadata: Any
) -> None:
    """Write JSON-serializable `metadata` and `arrays` of any shape to `stream`, and flush it."""
    arrays = arrays or {}
    layouts = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
    stream.write(json.dumps([metadata, layouts]).encode() + b"\n")
    for array in arrays.values():
        stream.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    stream.flush()


def receive_message(stream: IO[bytes]) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Read the next message's metadata and arrays. Raise EOFError if `stream` ends before that."""
    header = stream.readline()
    if not header.endswith(b"\n"):
        raise EOFError
    metadata, layouts = json.loads(header)
    arrays = {}
    for name, (dtype, shape) in layouts.items():
        byte_count = np.dtype(dtype).itemsize * int(np.prod(shape))
        payload = stream.read(byte_count)
        if len(payload) < byte_count:
            raise EOFError
        arrays[name] = np.frombuffer(payload, dtype).reshape(shape)
    return metadata, arrays
