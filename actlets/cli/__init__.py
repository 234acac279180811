"""The `actlets` command. Subcommands import their implementation lazily, so --help is fast."""

import errno
import signal
import sys
from typing import Annotated

import typer

from actlets_common.console import escape_standard_streams
from actlets_common.errors import ActletsError

from .demo import demo
from .detect import detect
from .download import download
from .evaluate import evaluate
from .fit import fit
from .predict import predict
from .release import release
from .render import render
from .stip import stip
from .train import train
from .verify import verify
from .view import view

app = typer.Typer(
    help="Render motion capture as annotated video, and train action recognition on that video.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_DATASET_COMMANDS = (demo, render, view, verify, release, download)
for command in (*_DATASET_COMMANDS, train, evaluate, fit, predict, detect, stip):
    app.command()(command)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"actlets {version('actlets')}")
        raise typer.Exit


@app.callback()
def _declare_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    escape_standard_streams()
    # A job scheduler's SIGTERM runs the same cleanup as Ctrl-C.
    signal.signal(signal.SIGTERM, lambda signal_number, _: sys.exit(128 + signal_number))
    try:
        app(prog_name="actlets")
    except (ActletsError, OSError) as error:
        is_disk_full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        remedy = "\nCompleted work is kept. Free some disk space, and run the same command again."
        sys.exit(f"error: {error}{remedy if is_disk_full else ''}")
    except SystemExit as exit_request:
        if exit_request.code in (128 + signal.SIGINT, 128 + signal.SIGTERM):
            print("Stopped.", file=sys.stderr)
        raise
