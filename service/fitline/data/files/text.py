"""A text file as blocks of whole lines in UTF-8."""

import codecs
import os
from collections.abc import Iterator
from typing import NamedTuple

from fitline.data.files.reader import File
from fitline.errors import InputError, quote
from fitline.execution import work

BLOCK = 8 * 2**20


class Head(NamedTuple):
    text: str
    whole: bool  # whether that is all of the file
    encoding: str | None  # unless it is UTF-8

    def whole_lines(self) -> str:
        end = max(self.text.rfind("\n"), self.text.rfind("\r")) + 1
        return self.text if self.whole else self.text[:end]


def _chunks(file: File, size: int) -> Iterator[tuple[bytes, float]]:
    """The file's bytes, and the share of the file that each chunk was."""
    total, length, done = 0, file.path.stat().st_size, 0
    with file.opened() as (stream, raw):
        while True:
            more = 0
            if not file.packing:  # ending on a line's end spares a copy later
                raw.seek(size, os.SEEK_CUR)
                more = len(raw.readline(2**16))
                raw.seek(done)
            if not (
                chunk := stream.read(size + more if file.packing else min(size + more, length))
            ):
                return
            file.enforce_size(total := total + len(chunk))
            work.check()
            share, done = (raw.tell() - done) / length, raw.tell()
            yield chunk, share


def _decoded(
    file: File, encoding: str | None, size: int
) -> Iterator[tuple[bytes, float, str | None]]:
    """Each chunk in UTF-8, its share, and the file's encoding. ASCII leaves that open."""
    decoder, declared = None, [file.charset] if file.charset else []
    try:
        for index, (chunk, share) in enumerate(_chunks(file, size)):
            if not (encoding or (declared and b"\0" in chunk[:4])) and chunk.isascii():
                yield chunk, share, None
                continue
            if not encoding:
                from bs4 import UnicodeDammit  # slow to import

                # The sample ends at a line's end and on an even byte, so no character is cut.
                end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1 if len(chunk) >= size else 0
                sample = chunk[: end - end % 2] if end else chunk
                guess = UnicodeDammit(sample, declared, user_encodings=["utf-8", "cp1252"])
                encoding = guess.original_encoding or "utf-8"
            if decoder is None:
                "".encode(encoding)  # refuses codecs, such as zlib, that are not for text
                decoder = codecs.getincrementaldecoder(encoding)()
            text = decoder.decode(chunk)
            yield (text if index else text.removeprefix("\ufeff")).encode(), share, encoding
        if decoder:
            decoder.decode(b"", final=True)
    except InputError:
        raise
    except UnicodeError:
        detail = f"The file is not all {quote(encoding)} text, or it is cut short."
        remedy = "Set encoding to the one it was saved in."
        raise InputError("malformed_body", f"{detail} {remedy}", "encoding") from None
    except (LookupError, ValueError):
        detail = f"{quote(encoding)} is not an encoding. Set encoding to one such as cp1251."
        raise InputError("invalid_option", detail, "encoding") from None


def head(file: File, encoding: str | None, size: int) -> Head:
    """About `size` bytes from the start."""
    chunks = _decoded(file, encoding, size)
    (text, _, encoding), more = next(chunks, (b"", 0, None)), next(chunks, None)
    return Head(text.decode(), not more, None if encoding == "utf-8" else encoding)


def whole(file: File, encoding: str | None) -> bytes:
    chunks = []
    for chunk, _, _ in _decoded(file, encoding, BLOCK):
        work.keep(3 * len(chunk))
        chunks.append(chunk)
    return b"".join(chunks)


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
    chunks, rest = (each[:2] for each in _decoded(file, encoding, BLOCK)), b""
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
