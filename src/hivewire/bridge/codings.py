"""Undo a body's Content-Encoding in bounded steps, so that a small body cannot fill the memory."""

import sys
import zlib
from collections.abc import Iterator

import brotli

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

STEP = 1024 * 1024


class Undecodable(Exception):
    pass


class Decoder:
    def __init__(self, coding: str) -> None:
        self._coding = coding.strip().lower()
        self.known = self._coding in ("gzip", "x-gzip", "deflate", "br", "zstd")
        self._zlib = zlib.decompressobj(zlib.MAX_WBITS | 32)  # with a gzip or a zlib header
        self._brotli = brotli.Decompressor() if self._coding == "br" else None
        self._zstd = zstd.ZstdDecompressor() if self._coding == "zstd" else None

    def feed(self, data: bytes) -> Iterator[bytes]:
        try:
            if self._brotli:
                while plain := self._brotli.process(data, output_buffer_limit=STEP):
                    yield plain
                    data = b""
            elif self._zstd:
                while data or not (self._zstd.needs_input or self._zstd.eof):
                    if self._zstd.eof:
                        self._zstd = zstd.ZstdDecompressor()
                    yield self._zstd.decompress(data, STEP)
                    data = self._zstd.unused_data
            elif self.known:
                yield from self._inflate(data)
            else:
                raise Undecodable
        except (zlib.error, brotli.error, zstd.ZstdError):
            raise Undecodable from None

    def _inflate(self, data: bytes) -> Iterator[bytes]:
        plain = b""
        while data or len(plain) == STEP:
            if self._zlib.eof:
                self._zlib = zlib.decompressobj(zlib.MAX_WBITS | 32)
            yield (plain := self._zlib.decompress(data, STEP))
            data = self._zlib.unused_data or self._zlib.unconsumed_tail


def decoded(body: bytes, coding: str | None, most: int) -> bytes | None:
    """None if it cannot be decoded, or would be larger than `most`."""
    if not is_encoded(coding):
        return body
    whole = bytearray()
    try:
        for plain in Decoder(coding or "").feed(body):
            whole += plain
            if len(whole) > most:
                return None
    except Undecodable:
        return None
    return bytes(whole)


def is_encoded(coding: str | None) -> bool:
    return (coding or "").strip().lower() not in ("", "identity")
