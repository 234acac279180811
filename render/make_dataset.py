"""blender -b -P render/make_dataset.py [-- the options of `actlets render`]

The project's virtual environment, which is created on first use, plans and writes the dataset.
The Blender executable that runs this script renders the clips.
"""

import os
import sys
from contextlib import suppress
from pathlib import Path

import bpy

render_arguments = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
run_script_path = Path(__file__).resolve().parents[1] / "scripts" / "run"
sys.stdout.flush()
with suppress(OSError):
    Path(bpy.app.tempdir).rmdir()  # exec skips Blender's own cleanup
try:
    # Replace this process, so that the command receives signals and sets the exit status.
    os.execvp(
        "bash",
        [
            "bash",
            str(run_script_path),
            "render",
            "--blender",
            bpy.app.binary_path,
            *render_arguments,
        ],
    )
except OSError as error:
    print(f"error: {error}", file=sys.stderr)
    os._exit(1)  # Blender itself would exit with status 0
