"""The commands and their flags."""

import atexit
import gc
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import fitline
from fitline.cli.flags import OnceEach, with_flags
from fitline.errors import FitlineError
from fitline.schemas.options import Intervals, Layout, Notation, Options, Roles
from fitline.schemas.report import printable

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
AsJson = Annotated[bool, Option("--json", help="Print the whole answer as JSON.")]
Url = Annotated[
    str | None, Option(help="Use the service here. Its key is read from FITLINE_API_KEY.")
]


def _show_version(asked: bool) -> None:
    if asked:
        print(f"fitline {fitline.__version__}")
        raise typer.Exit


@app.callback()
def main(
    _: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Accurate, fast linear regression."""


@app.command()
def serve(
    host: Annotated[str, Option(help="0.0.0.0 listens on every interface.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    workers: Annotated[
        int | None, Option(min=1, help="Processes. One, or FITLINE_WORKERS, if absent.")
    ] = None,
) -> None:
    """Run the HTTP service. FITLINE_* environment variables set its limits."""
    from fitline.api.server import serve

    serve(host, port, workers)


@app.command(cls=OnceEach)
@with_flags(
    {"Columns": Roles, "Reading values": Notation, "Model": Options, "Reading the file": Layout}
)
def fit(
    files: Annotated[
        list[str], Argument(metavar="FILE...", help="Files, folders or globs; - is standard input.")
    ],
    as_json: AsJson = False,
    save: Annotated[Path | None, Option(help="Write the model here, for fitline predict.")] = None,
    plot: Annotated[Path | None, Option(help="Draw a picture here: .svg or .png.")] = None,
    plot_kind: Annotated[
        str | None, Option(help="fit (the default), loss, compare, diagnostics or effects.")
    ] = None,
    group_by: Annotated[
        str | None, Option(help="Fit each value of this column as a series of its own.")
    ] = None,
    url: Url = None,
    scheduler: Annotated[
        str | None, Option(help="Run on the Dask cluster at this address.")
    ] = None,
    **options: Any,
) -> None:
    """Fit a model to CSV, JSON, Parquet, Arrow or a workbook."""
    from fitline.cli import fitting

    extras = fitting.Extras(as_json, save, plot, plot_kind, group_by, url, scheduler)
    fitting.fit(
        files, {name: value for name, value in options.items() if value not in (None, [])}, extras
    )


@app.command(cls=OnceEach)
@with_flags({"Options": Intervals, "Reading values": Notation, "Reading the file": Layout})
def predict(
    model: Annotated[Path, Argument(help="A model from --save, or an answer from --json.")],
    file: Annotated[str, Argument(help="The rows to predict at; - is standard input.")],
    as_json: AsJson = False,
    weights: Annotated[str | None, Option(help="The column of weights.")] = None,
    url: Url = None,
    **options: Any,
) -> None:
    """Predict from a saved model. Prints CSV, a line per row."""
    from fitline.cli import predicting

    predicting.predict(model, file, weights, url, as_json, options)


def run() -> None:
    # Imports make a million objects and no garbage. Searching them, then and at exit, is slow.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        status = app(prog_name="fitline", standalone_mode=False)
    except FitlineError as error:
        sys.exit(f"fitline: {printable(error.detail)}")
    except OSError as error:
        sys.exit(f"fitline: {printable(str(error.filename or 'error'))}: {error.strerror}")
    except typer.TyperException as error:
        if message := " ".join(error.format_message().split()):
            print(f"fitline: {printable(message)}", file=sys.stderr)
        status = 2
    sys.exit(status)
