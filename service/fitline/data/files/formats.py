"""Choose a file's reader by its first bytes. Names and media types are too often wrong."""

import re
from collections.abc import Collection, Sequence

from fitline import parallel
from fitline.data.files import text
from fitline.data.files.delimited import Delimited
from fitline.data.files.json_lines import JsonLines
from fitline.data.files.reader import File, Reader
from fitline.data.files.source import located
from fitline.errors import InputError
from fitline.schemas.options import Spelling

FORMATS = "Send CSV or other delimited text, JSON Lines, Parquet, Arrow IPC or xlsx."
REFUSED = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file",
    b"%PDF": "a PDF",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh91AY": "compressed with bzip2",
    b"SQLite f": "a database",
    b"\x93NUMPY": "a NumPy file",
}


def _unsupported(what: str) -> InputError:
    return InputError("unsupported_format", f"The file is {what}. {FORMATS}")


def _open(file: File, spelling: Spelling, hints: Collection[str]) -> Reader:
    with file.path.open("rb") as stream:
        magic = stream.read(8)
    # pyarrow and fastexcel are imported only for their own formats.
    if magic.startswith((b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")):
        from fitline.data.files.arrow import Ipc, Parquet

        return (Parquet if magic.startswith(b"PAR1") else Ipc)(file, spelling)
    if magic.startswith(b"PK\x03\x04"):
        from fitline.data.files.workbook import Workbook

        return Workbook(file, spelling, hints)
    for start, what in REFUSED.items():
        if magic.startswith(start):
            raise _unsupported(what)
    head, _ = text.head(file, spelling.encoding, 2**16, whole_lines=False)
    # Past any comment or code fence, so that the right reader is the one to complain of it.
    opening = "".join(re.sub(r"\A(?:(?:#|//|```).*\n)+", "", head)[:400].split())
    if opening.startswith(('{"', "{}")):
        return JsonLines(file, spelling)
    if opening.startswith(("[{", "[[")):
        raise _unsupported("one JSON array, which belongs in the x of POST /fit")
    if opening.lower().startswith(("<!doctype", "<html", "<?xml")):
        raise _unsupported("HTML or XML")
    if sum(char < "\t" for char in opening) * 10 > len(opening):
        raise _unsupported("not text")
    return Delimited(file, spelling, hints)


def open_files(files: Sequence[File], spelling: Spelling, hints: Collection[str]) -> list[Reader]:
    """`hints` are names that the caller expects, which show where a header is."""
    if spelling.decimal and spelling.decimal == spelling.thousands:
        raise InputError("invalid_option", "decimal and thousands must differ.", "thousands")

    def opened(file: File) -> Reader:
        with located(file.label):
            return _open(file, spelling, hints)

    # Among several files, one of no bytes is an empty partition.
    filled = [file for file in files if file.path.stat().st_size]
    return parallel.spread(opened, filled or files[:1])
