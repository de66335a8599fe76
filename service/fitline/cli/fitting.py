"""fitline fit"""

from pathlib import Path
from typing import Any, NamedTuple

import fitline
from fitline.cli import terminal
from fitline.data.files.paths import Found, one_file
from fitline.errors import DivergedError, InputError
from fitline.schemas.answers import Batch, Fit
from fitline.schemas.options import Picture
from fitline.schemas.parsing import parse


class Extras(NamedTuple):
    as_json: bool
    save: Path | None
    plot: Path | None
    plot_kind: str | None
    group_by: str | None
    url: str | None
    scheduler: str | None


CLASHES = [
    ("url", "scheduler"),
    ("plot", "scheduler"),
    *(("group_by", other) for other in ("save", "plot", "scheduler")),
]


def _picture(extras: Extras) -> Picture | None:
    for pair in CLASHES:
        if all(getattr(extras, name) for name in pair):
            flags = " and ".join(f"--{name.replace('_', '-')}" for name in pair)
            raise InputError("invalid_option", f"{flags} do not go together. Leave one out.")
    if extras.plot is None:
        if extras.plot_kind:
            raise InputError("invalid_option", "--plot-kind needs --plot, the file to draw in.")
        return None
    if extras.plot.suffix.lower() not in (".svg", ".png"):
        raise InputError("invalid_option", "The file for --plot must end in .svg or .png.")
    return parse(Picture, {"kind": extras.plot_kind, "format": extras.plot.suffix[1:]})


def _answer(found: Found, options: dict[str, Any], extras: Extras) -> Fit | Batch:
    grouped = {**options, "group_by": extras.group_by}
    if extras.url:
        with fitline.Client(extras.url) as client:
            path = one_file(found.files, "--url").path
            return (
                client.fit_batch(path, **grouped)
                if extras.group_by
                else client.fit_table(path, **options)
            )
    from fitline.fitting.files import batch_file, fit_files

    if extras.group_by:
        return batch_file(one_file(found.files, "--group-by"), grouped)
    return fit_files(found, options, scheduler=extras.scheduler)


def _drawn(found: Found, options: dict[str, Any], picture: Picture, url: str | None) -> bytes:
    if url:
        with fitline.Client(url) as client:
            return client.plot_table(found.files[0].path, **options, **picture.model_dump())
    from fitline.plots.pictures import of_files

    return of_files(found, options, picture)


def fit(names: list[str], options: dict[str, Any], extras: Extras) -> None:
    picture = _picture(extras)
    with terminal.files_named(names) as found, terminal.progress():
        answer: Fit | Batch | DivergedError
        try:
            answer = _answer(found, options, extras)
        except DivergedError as error:  # which is just what a loss curve is there to show
            if not (picture and picture.kind in ("loss", "compare")):
                raise
            answer = error
        if picture and extras.plot:
            extras.plot.write_bytes(_drawn(found, options, picture, extras.url))
    if isinstance(answer, DivergedError):
        raise answer
    if extras.save and isinstance(answer, Fit):
        answer.save(extras.save)
    if extras.as_json:
        terminal.print_json(answer)
        return
    print(answer)
    if isinstance(answer, Batch):
        terminal.warn(answer.warnings or [])
