"""From the paths, folders and globs that a caller names, to files."""

import glob
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from fitline.data.files.reader import File
from fitline.errors import InputError, listing, quote
from fitline.execution import work
from fitline.schemas.answers import Notice

TABLES = frozenset(
    [".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".parquet", ".pq", ".arrow", ".feather", ".ipc"]
)
TABLES |= {".xlsx", ".xlsm", ".xls", ".ods"}
MAYBE_TABLES = {".json", ".zip"}  # beside tables, these are more often metadata and backups
HIDDEN = (".", "_", "~$")  # such as Spark's _temporary and _SUCCESS, or Excel's lock files
# These keep files that later versions have replaced, so only their own log says which to read.
LOGGED = {"_delta_log": "Delta", "metadata/*.metadata.json": "Iceberg", ".hoodie": "Hudi"}


class Found(NamedTuple):
    files: list[File]
    notes: tuple[Notice, ...] = ()  # of the files that were passed over


def _walk(folder: Path, passed: list[str]) -> Iterator[tuple[Path, list[str]]]:
    for parent, folders, names in os.walk(folder):
        work.check()
        passed += [f"{name}/" for name in folders if name.startswith("_")]
        folders[:] = [name for name in folders if not name.startswith(HIDDEN)]
        passed += [name for name in names if name.startswith("_") and _suffix(name) in TABLES]
        yield Path(parent), [name for name in names if not name.startswith(HIDDEN)]


def _suffix(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix


def _inside(folder: Path, passed: list[str]) -> list[Path]:
    paths = sorted(parent / name for parent, names in _walk(folder, passed) for name in names)
    suffixes = TABLES if any(_suffix(path.name) in TABLES for path in paths) else MAYBE_TABLES
    passed += [path.name for path in paths if _suffix(path.name) not in suffixes]
    return [path for path in paths if _suffix(path.name) in suffixes]


def _refuse_logged(paths: Sequence[Path], root: Path | None) -> None:
    for folder in {parent for path in paths for parent in path.parents}:
        for marker, kind in LOGGED.items() if not root or folder.is_relative_to(root) else ():
            if next(folder.glob(marker), None):
                detail = (
                    f"{quote(folder.name)} is a table of {kind}, whose files include replaced "
                    "and deleted rows. Export it as Parquet first."
                )
                raise InputError("unsupported_format", detail, "path")


def _partition(label: Path) -> tuple[tuple[str, str], ...]:
    """Hive's convention, which Spark, pandas, polars and DuckDB all follow."""
    pairs = (folder.partition("=") for folder in label.parent.parts)
    return tuple(
        (unquote(name), unquote(value).replace("__HIVE_DEFAULT_PARTITION__", ""))
        for name, equals, value in pairs
        if name and equals
    )


def _step(folder: Path, pattern: str) -> list[Path]:
    """What one part of a path names in a folder. A file's own name is never taken as a glob."""
    if pattern == "**":
        return [parent for parent, _ in _walk(folder, [])]
    if os.path.lexists(folder / pattern):
        return [folder / pattern]
    names = glob.glob(pattern, root_dir=folder)  # noqa: PTH207
    return [
        folder / name for name in names if pattern.startswith(HIDDEN) or not name.startswith(HIDDEN)
    ]


def _matches(pattern: str, root: Path | None) -> list[Path]:
    """Under a root each step is checked, so that no folder outside it is even listed."""
    found = [root or Path()]
    for part in Path(pattern).parts:
        work.check()
        found = list(dict.fromkeys(path for folder in found for path in _step(folder, part)))
        found = [_confined(path, root) for path in found] if root else found
    return found


def _confined(path: Path, root: Path) -> Path:
    if not Path(os.path.realpath(path)).is_relative_to(root):
        raise InputError(
            "invalid_option", "path leads outside the data root. Stay inside it.", "path"
        )
    return path


def one_file(files: Sequence[File], purpose: str) -> File:
    if len(files) > 1:
        raise InputError("invalid_option", f"{purpose} takes one file, not {len(files)}.", "path")
    return files[0]


def find_files(patterns: Sequence[str | Path], root: Path | None = None) -> Found:
    """In a fixed order, and each file once however many patterns name it."""
    files: dict[Path, File] = {}
    passed: list[str] = []
    for pattern in map(str, patterns):
        if root and (
            Path(pattern).is_absolute()
            or ".." in Path(pattern).parts
            or "\0" in pattern
            or "://" in pattern
        ):
            detail = "path must be relative to the data root, with no .. in it, and not a URL."
            raise InputError("invalid_option", detail, "path")
        matches = sorted(_matches(pattern, root))
        paths = [
            each
            for path in matches
            for each in (_inside(path, passed) if path.is_dir() else [path])
            if each.is_file()
        ]
        if not paths:
            raise InputError(
                "not_found", f"No file matches {quote(pattern, 200)}. Check the path.", "path"
            )
        if paths != [(root or Path()) / pattern]:
            _refuse_logged(paths, root)
        for path in paths:
            label = _confined(path, root).relative_to(root) if root else path
            file = File(path.resolve(), str(label), partition=_partition(label))
            files.setdefault(file.path, file)
    passed = sorted(set(passed) - {path.name for path in files})
    message = f"These were passed over: {listing(passed)}. To fit such a file, name it."
    return Found(list(files.values()), (Notice("files_skipped", message),) * bool(passed))
