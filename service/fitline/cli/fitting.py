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


Answer = Fit | Batch | DivergedError


def _remotely(
    path: Path, options: dict[str, Any], extras: Extras, picture: Picture | None
) -> tuple[bytes, Answer]:
    with fitline.Client(extras.url or "") as client:
        if extras.group_by:
            return b"", client.fit_batch(path, **options, group_by=extras.group_by)
        drawn = client.plot_table(path, **options, **picture.model_dump()) if picture else b""
        try:
            return drawn, client.fit_table(path, **options)
        except DivergedError as error:
            return drawn, error


def _locally(
    found: Found, options: dict[str, Any], extras: Extras, picture: Picture | None
) -> tuple[bytes, Any]:
    from fitline.pipeline import fitting, groups
    from fitline.pipeline.sources import Files
    from fitline.plots.pictures import plot_and_fit

    files = Files(found, extras.scheduler)
    if picture:
        return plot_and_fit(options, picture, files)
    if extras.group_by:
        one_file(found.files, "--group-by")
        return b"", groups.fit_groups({**options, "group_by": extras.group_by}, files)
    return b"", fitting.fit(options, files)


def fit(names: list[str], options: dict[str, Any], extras: Extras) -> None:
    picture = _picture(extras)
    with terminal.files_named(names) as found, terminal.progress():
        if extras.url:
            drawn, answer = _remotely(one_file(found.files, "--url").path, options, extras, picture)
        else:
            drawn, answer = _locally(found, options, extras, picture)
    if extras.plot:  # even of a descent that diverged, which is just what a loss curve is to show
        extras.plot.write_bytes(drawn)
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
