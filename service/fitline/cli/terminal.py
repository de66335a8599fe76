"""Standard input, standard output and the progress bar."""

import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fitline.data.files.paths import Found, find_files
from fitline.data.files.reader import File
from fitline.execution import work
from fitline.schemas.answers import Answer, Notice
from fitline.schemas.report import printable

PATIENCE = 0.5  # seconds of work before a bar is worth showing


@contextmanager
def files_named(names: list[str]) -> Iterator[Found]:
    """A stream becomes a file, since some fits read their rows twice."""
    if len(names) > 1 or not (names[0] == "-" or Path(names[0]).is_fifo()):
        yield find_files(names)
        return
    (name,) = names
    with tempfile.TemporaryDirectory(prefix="fitline-") as folder:
        path = Path(folder, "input")
        with (
            path.open("wb") as out,
            sys.stdin.buffer if name == "-" else Path(name).open("rb") as stream,
        ):
            shutil.copyfileobj(stream, out)
        yield Found([File(path)])


def print_json(answer: Answer) -> None:
    sys.stdout.buffer.write(answer.to_json() + b"\n")


def warn(notices: list[Notice]) -> None:
    for code, message in dict.fromkeys((notice.code, notice.message) for notice in notices):
        print(f"Warning ({code}): {printable(message)}", file=sys.stderr)


class _Watched(work.Work):
    def __init__(self) -> None:
        super().__init__()
        self.started, self.passes, self.total, self.done = time.monotonic(), 0, 1.0, 0.0
        self.bar: Any = None
        self.lock = threading.Lock()

    def begin_pass(self, size: float) -> None:
        self.passes, self.total, self.done = self.passes + 1, size, 0.0

    def advance(self, size: float) -> None:
        with self.lock:
            self.done += size
            if self.passes and sys.stderr.isatty() and time.monotonic() - self.started > PATIENCE:
                self._show()

    def _show(self) -> None:
        if self.bar is None:
            from rich.console import Console
            from rich.progress import Progress

            self.bar = Progress(console=Console(stderr=True), transient=True)
            self.bar.add_task("")
            self.bar.start()
        what = "Reading" if self.passes == 1 else f"Reading, pass {self.passes}"
        self.bar.update(0, description=what, total=self.total, completed=self.done)


@contextmanager
def progress() -> Iterator[None]:
    job = _Watched()
    token = work.current.set(job)
    try:
        yield
    finally:
        job.stop()  # after Ctrl-C, the other threads stop too
        work.current.reset(token)
        if job.bar:
            job.bar.stop()
