"""From the paths, folders and globs that a caller names, to files."""

import glob
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from fitline import work
from fitline.data.files.reader import File
from fitline.errors import InputError, quote

SUFFIXES = {
    ".csv",
    ".tsv",
    ".txt",
    ".jsonl",
    ".ndjson",
    ".parquet",
    ".pq",
    ".arrow",
    ".feather",
    ".ipc",
    ".xlsx",
}
HIDDEN = (".", "_", "~$")  # such as Spark's _temporary and _SUCCESS, or Excel's lock files


def _walk(folder: Path) -> Iterator[tuple[Path, list[str]]]:
    for parent, folders, names in os.walk(folder):
        work.current.get().check()
        folders[:] = [name for name in folders if not name.startswith(HIDDEN)]
        yield Path(parent), [name for name in names if not name.startswith(HIDDEN)]


def _inside(folder: Path) -> Iterator[Path]:
    for parent, names in _walk(folder):
        tables = [
            name for name in names if Path(name.lower().removesuffix(".gz")).suffix in SUFFIXES
        ]
        yield from (parent / name for name in tables)


def _step(folder: Path, pattern: str) -> list[Path]:
    """What one part of a path names in a folder. A file's own name is never taken as a glob."""
    if pattern == "**":
        return [parent for parent, _ in _walk(folder)]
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
        work.current.get().check()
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


def find_files(patterns: Sequence[str | Path], root: Path | None = None) -> list[File]:
    """In a fixed order, and each file once however many patterns name it."""
    files: dict[Path, File] = {}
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
            for each in (sorted(_inside(path)) if path.is_dir() else [path])
        ]
        paths = list(filter(Path.is_file, paths))
        if not paths:
            raise InputError(
                "not_found", f"No file matches {quote(pattern, 200)}. Check the path.", "path"
            )
        for path in paths:
            label = _confined(path, root).relative_to(root) if root else path
            files.setdefault(path.resolve(), File(path.resolve(), str(label)))
    return list(files.values())
