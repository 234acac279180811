"""Build the Blender extension's zip: mocap_synth, and wheels of the modules that Blender lacks.

The wheels are repacked from this environment, so they have the locked versions.
"""

import argparse
import base64
import hashlib
import io
import json
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path

import actlets_assets
import actlets_common
from actlets_common.io.atomic import write_bytes

ADDON_DIRECTORY = Path(__file__).parent / "mocap_synth"
PROJECT_ROOT = ADDON_DIRECTORY.parents[1]
_MANIFEST_NAME = "blender_manifest.toml"
_WHEEL_METADATA = (
    b"Wheel-Version: 1.0\nGenerator: actlets\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
)
_EXCLUDED_DIRECTORIES = {"__pycache__", "banks"}
# The add-on imports only these. The other modules need a newer Python and other packages.
_COMMON_MODULES = ("__init__.py", "errors.py", "io/__init__.py", "io/atomic.py")

type ArchiveEntries = dict[str, bytes]


def build_extension(output_directory: Path) -> Path:
    """Write mocap_synth-VERSION.zip to `output_directory`, and return its path."""
    entries = _read_directory(ADDON_DIRECTORY)
    entries["LICENSE"] = (PROJECT_ROOT / "LICENSE").read_bytes()
    version = tomllib.loads(entries[_MANIFEST_NAME].decode())["version"]
    asset_entries = _read_directory(actlets_assets.ASSET_DIRECTORY, "actlets_assets/")
    common_directory = Path(actlets_common.__file__).parent
    common_entries = {
        f"actlets_common/{name}": (common_directory / name).read_bytes() for name in _COMMON_MODULES
    }
    wheels = (
        _build_wheel("actlets_assets", version, asset_entries)
        | _build_wheel("actlets_common", version, common_entries)
        | _build_bvhtoolbox_wheel()
    )
    entries[_MANIFEST_NAME] += f"wheels = {json.dumps([f'./{name}' for name in wheels])}\n".encode()
    path = output_directory / f"mocap_synth-{version}.zip"
    write_bytes(path, _build_zip(entries | wheels))
    return path


def _read_directory(directory: Path, prefix: str = "") -> ArchiveEntries:
    """Read the files under `directory`, except hidden ones and `_EXCLUDED_DIRECTORIES`."""
    paths = (path.relative_to(directory) for path in directory.rglob("*") if path.is_file())
    return {
        prefix + path.as_posix(): (directory / path).read_bytes()
        for path in paths
        if not any(part in _EXCLUDED_DIRECTORIES or part.startswith(".") for part in path.parts)
    }


def _build_bvhtoolbox_wheel() -> ArchiveEntries:
    """Repack `bvhtoolbox.bvh`, the only module of that package that the add-on loads."""
    distribution = metadata.distribution("bvhtoolbox")
    package_files = distribution.files or []
    parser_path = "bvhtoolbox/bvh.py"
    entries = {
        # The original imports pkg_resources and the modules that are omitted here.
        "bvhtoolbox/__init__.py": b"",
        parser_path: distribution.locate_file(parser_path).read_bytes(),
    }
    licence_entries = {
        file.name: file.read_binary() for file in package_files if file.name.startswith("LICENSE")
    }
    return _build_wheel("bvhtoolbox", distribution.version, entries, licence_entries)


def _build_wheel(
    name: str, version: str, entries: ArchiveEntries, licence_entries: ArchiveEntries | None = None
) -> ArchiveEntries:
    """Build a pure-Python wheel of `entries`, and return it as one entry of the extension's zip."""
    dist_info_directory = f"{name}-{version}.dist-info"
    dist_info_entries = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n".encode(),
        "WHEEL": _WHEEL_METADATA,
        **(licence_entries or {}),
    }
    entries = entries | {
        f"{dist_info_directory}/{path}": content for path, content in dist_info_entries.items()
    }
    record_path = f"{dist_info_directory}/RECORD"
    record_rows = [
        f"{path},sha256={_compute_digest(content)},{len(content)}\n"
        for path, content in sorted(entries.items())
    ]
    entries[record_path] = "".join([*record_rows, f"{record_path},,\n"]).encode()
    return {f"wheels/{name}-{version}-py3-none-any.whl": _build_zip(entries)}


def _compute_digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")


def _build_zip(entries: ArchiveEntries) -> bytes:
    """Build a reproducible zip archive: entries are sorted and have a fixed timestamp."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in sorted(entries.items()):
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="build-addon", description=__doc__)
    parser.add_argument("--out", type=Path, default=PROJECT_ROOT / "dist", metavar="DIR")
    print(build_extension(parser.parse_args().out))
