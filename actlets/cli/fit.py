"""`actlets fit`."""

from pathlib import Path
from typing import Annotated

import typer

from .options import (
    AppearanceModelOption,
    BankOption,
    ChannelsOption,
    NoCacheOption,
    RecipeOption,
    SchedulerOption,
    WorkersOption,
)
from .reporting import exit_if_clips_failed, logger

# In per cent. A lower accuracy logs a hint about the appearance channel.
_HINT_ACCURACY_THRESHOLD = 90


def fit(
    directory: Annotated[
        Path,
        typer.Argument(
            metavar="DIR",
            help="DIR/<class>/<clip>, or DIR/<class>/<group>/<clip> with a group for each person "
            "or source video.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    bank: BankOption = None,
    recipe: RecipeOption = None,
    channels: ChannelsOption = None,
    appearance_model: AppearanceModelOption = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    no_cache: NoCacheOption = False,
) -> None:
    """Fit an action classifier on one directory of clips per class.

    Five clips per class are enough to start. The accuracy that it prints is cross-validated,
    with copies and clips of one recording kept in one fold.

    \b
    Example:
      actlets fit my_clips --out my.model
      actlets fit my_clips --channels actlet,fisher,appearance --out my.model
    """
    from actlets_recognition import fitting

    result = fitting.fit(
        directory,
        out,
        bank=bank,
        recipe=recipe,
        channels=channels,
        appearance_model=appearance_model,
        workers=workers,
        scheduler=scheduler,
        cache=not no_cache,
    )
    model, accuracy = result.model, result.accuracy
    print(f"{sum(model.clip_counts.values())} clips of {len(model.classes)} classes")
    name_width = max(map(len, model.classes))
    for class_name in model.classes:
        class_accuracy = accuracy.per_class.get(class_name) if accuracy else None
        accuracy_text = (
            "not tested: one clip or group" if class_accuracy is None else f"{class_accuracy:3.0f}%"
        )
        print(f"  {class_name:<{name_width}} {model.clip_counts[class_name]:4}  {accuracy_text}")
    if accuracy:
        lower_bound, upper_bound = accuracy.interval
        mean_accuracy = accuracy.mean_class_accuracy
        interval_text = f"{lower_bound:.0f} to {upper_bound:.0f}"
        print(f"Cross-validated accuracy: {mean_accuracy:.1f}%  ({interval_text})")
        if motion_accuracy := result.motion_accuracy:
            print(f"From motion alone: {motion_accuracy.mean_class_accuracy:.1f}%")
        elif channels is None and mean_accuracy < _HINT_ACCURACY_THRESHOLD:
            logger.info(
                "note: If the classes differ in appearance, --channels "
                "actlet,fisher,appearance helps."
            )
    else:
        print("No cross-validated accuracy: it needs two classes with two recordings or groups.")
    print(f"Channels: {', '.join(model.channels)}")
    print(f"Model: {out}")
    exit_if_clips_failed(result.failures)
