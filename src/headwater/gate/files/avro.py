"""Avro container files. fastavro would unpack a block of any size, and needs a package for Spark's codecs."""

import bz2
import lzma
import zlib
from collections.abc import Callable, Iterator
from itertools import count
from typing import BinaryIO, cast

import pyarrow as pa

from headwater.gate.decoding.avro_binary import Step, binary_step, read_long
from headwater.gate.files.rows import Row, damaged, unreadable
from headwater.gate.verdicts import InvalidRecord
from headwater.model.errors import InvalidInput, TooLarge
from headwater.schemas import formats
from headwater.schemas.avro import AvroSchema
from headwater.schemas.base import InvalidSchema

MAX_BLOCK_BYTES = 128_000_000
_MAGIC_SIZE, _SYNC_SIZE = 4, 16
_DAMAGE = (ValueError, KeyError, IndexError, EOFError, OSError, zlib.error, lzma.LZMAError, pa.ArrowException)


def _snappy(data: bytes, most: int) -> bytes:
    """It starts with its unpacked size, and ends with a checksum."""
    folded = read_long(data, 0)[0]
    if (size := folded << 1 ^ folded >> 63) >= most:
        raise OverflowError
    block = bytes(pa.decompress(data[:-4], size, "snappy"))
    if zlib.crc32(block) != int.from_bytes(data[-4:]):
        raise ValueError
    return block


def _zstandard(data: bytes, most: int) -> bytes:
    stream, block = pa.CompressedInputStream(pa.BufferReader(data), "zstd"), bytearray()
    while len(block) < most and (piece := stream.read(1 << 18)):
        block += piece
    return bytes(block)


_CODECS: dict[bytes, Callable[[bytes, int], bytes]] = {
    b"null": lambda data, most: data,
    b"deflate": lambda data, most: zlib.decompressobj(-15).decompress(data, most),
    b"bzip2": lambda data, most: bz2.BZ2Decompressor().decompress(data, most),
    b"xz": lambda data, most: lzma.LZMADecompressor(memlimit=most).decompress(data, most),
    b"snappy": _snappy,
    b"zstandard": _zstandard,
}


def avro_rows(file: BinaryIO, place: str) -> Iterator[Row]:
    numbers = count(1)
    try:
        metadata, sync = _metadata(file), _exactly(file, _SYNC_SIZE)
        if (unpack := _CODECS.get(metadata.get(b"avro.codec", b"null"))) is None:
            raise InvalidInput(f"{place} has a codec that Avro does not define. Write it with deflate.")
        schema = formats.parse("AVRO", metadata[b"avro.schema"].decode(), strict=False)
        step = binary_step(cast(AvroSchema, schema).root)
        while first := file.read(1):
            size, block = _long(file, first), unpack(_sized(file), MAX_BLOCK_BYTES + 1)
            if len(block) > MAX_BLOCK_BYTES:
                raise OverflowError
            if _exactly(file, _SYNC_SIZE) != sync or not 0 <= size <= len(block) + 1:
                raise ValueError
            yield from _block_rows(step, block, size, numbers)
    except OverflowError:
        raise TooLarge(
            f"{place} has a block of over {MAX_BLOCK_BYTES // 10**6} MB at record {next(numbers):,}, "
            "or is damaged there. Write it with smaller blocks."
        ) from None
    except InvalidSchema as error:
        raise InvalidInput(f"{place} has a schema that cannot be used. {error}") from None
    except _DAMAGE:
        raise damaged(place, "Avro", next(numbers)) from None


def _metadata(file: BinaryIO) -> dict[bytes, bytes]:
    found = {}
    file.read(_MAGIC_SIZE)
    while entries := _long(file):
        if entries < 0:
            _long(file)
        for _ in range(abs(entries)):
            name, value = _sized(file), _sized(file)
            if name in (b"avro.codec", b"avro.schema"):
                found[name] = value
    return found


def _long(file: BinaryIO, first: bytes = b"") -> int:
    data = first or _exactly(file, 1)
    while data[-1] > 127 and len(data) < 10:
        data += _exactly(file, 1)
    return read_long(data, 0)[0]


def _sized(file: BinaryIO) -> bytes:
    if (size := _long(file)) > MAX_BLOCK_BYTES:
        raise OverflowError
    return _exactly(file, size)


def _exactly(file: BinaryIO, size: int) -> bytes:
    if size < 0 or len(data := file.read(size)) < size:
        raise EOFError
    return data


def _block_rows(step: Step, data: bytes, size: int, numbers: Iterator[int]) -> Iterator[Row]:
    at: int | None = 0
    for _ in range(size):
        if at is None:
            yield unreadable(next(numbers), None, "The record follows a corrupt one in its block.")
            continue
        try:
            record, end = step(data, at)
            yield Row(next(numbers), None, record, size=end - at)
            at = end
        except InvalidRecord as error:
            at = None
            yield Row(next(numbers), None, None, error.violations[0])
    # A count that is too low would otherwise hide records.
    if at not in (None, len(data)):
        raise ValueError
