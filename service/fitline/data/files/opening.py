"""Choose a file's reader by its first bytes. Names and media types are too often wrong."""

import re
import zipfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import PurePosixPath

from fitline.data import json_body
from fitline.data.files import text
from fitline.data.files.delimited import Delimited
from fitline.data.files.memory import Memory
from fitline.data.files.partitioned import Partitioned
from fitline.data.files.reader import File, Reader, corrupt
from fitline.data.formats import Rules
from fitline.errors import InputError, listing, quote
from fitline.execution import parallel
from fitline.schemas.options import Layout

FORMATS = "Send CSV or other delimited text, JSON, Parquet, Arrow IPC or a workbook."
ZIP, OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
REFUSED = {
    b"%PDF": "a PDF",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh91AY": "compressed with bzip2",
    b"SQLite f": "a database",
    b"\x93NUMPY": "a NumPy file",
}


@contextmanager
def located(label: str, reader: Reader | None = None) -> Iterator[None]:
    """Add the line and the file's name to an error."""
    try:
        yield
    except OSError as error:
        detail = f"Cannot read {quote(label, 200) if label else 'the file'}: {error.strerror}."
        raise InputError("not_found", detail, "path") from None
    except InputError as error:
        place = reader.place(error.row) if reader and error.row is not None else ""
        if places := [each for each in (place, label and quote(label, 200)) if each]:
            error.detail += f" See {' in '.join(places)}."
        raise


def _unsupported(what: str) -> InputError:
    return InputError("unsupported_format", f"The file is {what}. {FORMATS}")


def _unpacking(file: File) -> File:
    """The file, with any gzip or zip around its table noted. A workbook is its own zip."""
    with file.path.open("rb") as stream:
        magic = stream.read(4)
    if magic != ZIP:
        return file._replace(packing="gzip") if magic.startswith(b"\x1f\x8b") else file
    try:
        with zipfile.ZipFile(file.path) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError) as error:
        raise corrupt("workbook or zip file", error) from None
    members = [entry.filename for entry in entries]
    if "xl/workbook.xml" in members or {"content.xml", "mimetype"} <= set(members):
        return file
    tables = [
        name
        for name in members
        if not re.search(r"(^|/)(\.|__MACOSX/|(readme|licen[cs]e)[^/]*$)", name, re.IGNORECASE)
    ]
    if len(tables) != 1:
        held = listing(PurePosixPath(name).name for name in tables) or "nothing"
        raise InputError("unsupported_format", f"The zip holds {held}. Send one table alone.")
    entry = entries[members.index(tables[0])]
    if entry.flag_bits & 1 or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise _unsupported("a zip with a password or an unusual compression")
    return file._replace(packing="zip", member=tables[0])


def _open(file: File, rules: Rules, layout: Layout, hints: Collection[str]) -> Reader:
    with file.opened() as (stream, _):
        magic = stream.read(8)
    # Each format's library is imported only when it is needed.
    if magic.startswith((b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")):
        from fitline.data.files import arrow

        return arrow.reader_of(file, rules, layout, parquet=magic.startswith(b"PAR1"))
    if magic.startswith((ZIP, OLD_OFFICE)):
        from fitline.data.files.workbook import Workbook

        return Workbook(file, rules, layout, hints)
    for start, what in REFUSED.items():
        if magic.startswith(start):
            raise _unsupported(what)
    head = text.head(file, layout.encoding, 2**16).text
    # Past any comment or code fence, so that the right reader is the one to complain of it.
    opening = "".join(re.sub(r"\A(?:(?:#|//|```).*\n)+", "", head)[:400].split())
    if opening.startswith(('{"', "{}")):
        from fitline.data.files.json_lines import JsonLines

        return JsonLines(file, rules, layout)
    if opening.startswith("[{"):
        content = text.whole(file, layout.encoding).strip()
        reader = Memory(json_body.field_of("data", memoryview(content)), rules, layout, "JSON")
        reader.label, reader.size = file.label, len(content)
        return reader
    if opening.startswith("[["):
        raise _unsupported(
            "a JSON array of rows with no names, which belongs in the x of POST /fit"
        )
    if opening.lower().startswith(("<!doctype", "<html", "<?xml")):
        raise _unsupported("HTML or XML")
    if sum(char < "\t" for char in opening) * 10 > len(opening):
        detail = "The file is not text, or it is UTF-16 with no byte-order mark: then set encoding."
        raise InputError("unsupported_format", f"{detail} {FORMATS}", "encoding")
    return Delimited(file, rules, layout, hints)


def open_files(
    files: Sequence[File], rules: Rules, layout: Layout, hints: Collection[str]
) -> list[Reader]:
    """`hints` are names that the caller expects, which show where a header is."""
    constant = [name for name, _ in set.intersection(*(set(file.partition) for file in files))]

    def opened(file: File) -> Reader:
        with located(file.label):
            reader = _open(_unpacking(file), rules, layout, hints)
        return Partitioned(reader, file, constant) if file.partition else reader

    # Among several files, one of no bytes is an empty partition.
    filled = [file for file in files if file.path.stat().st_size]
    return parallel.spread(opened, filled or files[:1])
