"""A text file, gzipped or not, as blocks of whole lines in UTF-8."""

import codecs
import gzip
import os
import zlib
from collections.abc import Iterator
from typing import Any

import charset_normalizer

from fitline import work
from fitline.data.files.reader import File, corrupt
from fitline.errors import InputError, quote

BLOCK = 8 * 2**20
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252"]  # the likeliest first


def _lines(stream: Any, size: int) -> bytes:
    """About `size` bytes. Ending on a line's end spares a copy later, so a plain file does."""
    if not isinstance(stream, gzip.GzipFile):
        start = stream.tell()
        stream.seek(size, os.SEEK_CUR)
        size += len(stream.readline(2**16))
        stream.seek(start)
    return stream.read(size)


def _chunks(file: File, size: int) -> Iterator[tuple[bytes, float]]:
    """The file's bytes, and the share of the file that each chunk was."""
    total, length, done = 0, file.path.stat().st_size, 0
    with file.path.open("rb") as raw:
        stream = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
        try:
            while chunk := _lines(stream, size):
                file.enforce_size(total := total + len(chunk))
                work.current.get().check()
                share, done = (raw.tell() - done) / length, raw.tell()
                yield chunk, share
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise corrupt("gzip file", error) from None


def _encoding_of(chunk: bytes) -> str:
    # Up to a line's end, so that no character is cut in two. A UTF-16 line ends on an even byte.
    end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1 or len(chunk)
    wide = chunk.count(b"\0", 0, 400) * 5 > len(chunk[:400])
    sample = chunk[: end - end % 2 * (wide or chunk.startswith(codecs.BOM_UTF16_LE))]
    found = charset_normalizer.from_bytes(
        sample, cp_isolation=ENCODINGS, threshold=1, preemptive_behaviour=False
    )
    fitting = {name for match in found for name in match.could_be_from_charset}
    order = ENCODINGS[1:3] if wide else [*ENCODINGS[:2], ENCODINGS[3]]
    if encoding := next((name for name in order if name in fitting), None):
        return encoding
    detail = "The file is not text in UTF-8, UTF-16 or Windows-1252, nor Parquet, Arrow or xlsx."
    raise InputError("unsupported_format", f"{detail} If it is text, set encoding.", "encoding")


def _decoded(file: File, encoding: str | None, size: int) -> Iterator[tuple[bytes, float]]:
    decoder = None
    try:
        for index, (chunk, share) in enumerate(_chunks(file, size)):
            if (
                decoder is None
                and not encoding
                and chunk.isascii()
                and (index or b"\0" not in chunk[:4])
            ):
                yield chunk, share
                continue
            if decoder is None:
                encoding = encoding or _encoding_of(chunk)
                "".encode(encoding)  # refuses codecs, such as zlib, that are not for text
                decoder = codecs.getincrementaldecoder(encoding)()
            text = decoder.decode(chunk)
            yield (text if index else text.removeprefix("\ufeff")).encode(), share
        if decoder:
            decoder.decode(b"", final=True)
    except InputError:
        raise
    except (LookupError, ValueError) as error:
        unknown = not isinstance(error, UnicodeError)
        problem = (
            "is not an encoding"
            if unknown
            else "does not fit all of the file, or the file is cut short"
        )
        detail = f"{quote(encoding)} {problem}. Set encoding to the one it was saved in."
        raise InputError(
            "invalid_option" if unknown else "malformed_body", detail, "encoding"
        ) from None


def head(file: File, encoding: str | None, size: int, whole_lines: bool = True) -> tuple[str, bool]:
    """About `size` bytes from the start, and whether that is all of the file."""
    chunks = _decoded(file, encoding, size)
    text, more = next(chunks, (b"", 0))[0], next(chunks, None)
    if more and whole_lines:
        text = text[: max(text.rfind(b"\n"), text.rfind(b"\r")) + 1]
    return text.decode(), not more


def _cut(text: bytes, quoted: bool) -> int:
    """Just past the last line end that is not inside quotes."""
    last = end = text.rfind(b"\n") + 1 or text.rfind(b"\r", 0, -1) + 1
    inside = quoted and b'"' in text and text.count(b'"', 0, end) % 2
    while inside and end > max(0, last - 2**20):
        earlier = text.rfind(b"\n", 0, end - 1) + 1
        inside, end = inside ^ text.count(b'"', earlier, end) % 2, earlier
    return last if inside or not end else end  # a stray quote, as in 5", never closes


def blocks(file: File, encoding: str | None, quoted: bool) -> Iterator[tuple[bytes, float, bool]]:
    """Each block, its share of the file, and whether it is the last. The last is never short."""
    chunks, rest = _decoded(file, encoding, BLOCK), b""
    (chunk, share), following = next(chunks, (b"", 0.0)), next(chunks, None)
    while following and len(following[0]) > BLOCK // 8:
        text = rest + chunk
        end = _cut(text, quoted)
        if len(rest := text[end:]) > BLOCK:
            raise InputError(
                "limit_exceeded", "A line of the file is over 8 MiB long. Is it a table?"
            )
        yield text[:end], share, False
        (chunk, share), following = following, next(chunks, None)
    tail = [(rest, 0.0), (chunk, share), *filter(None, [following]), *chunks]
    yield b"".join(text for text, _ in tail), sum(share for _, share in tail), True
