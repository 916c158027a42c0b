"""Parquet files."""

from collections.abc import Iterator
from itertools import count
from typing import Any, BinaryIO

from headwater.gate.files.rows import Row, damaged

_PARQUET_BATCH = 2048


def parquet_rows(file: BinaryIO, place: str) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    numbers = count(1)
    try:
        parquet = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        schema = pa.schema([_in_microseconds(field) for field in parquet.schema_arrow])
        for batch in parquet.iter_batches(_PARQUET_BATCH, use_threads=False):
            for record in batch.cast(schema, safe=False).to_pylist(maps_as_pydicts="strict"):
                yield Row(next(numbers), None, record)
    except (pa.ArrowException, OSError, ValueError, OverflowError, KeyError):
        raise damaged(place, "Parquet", next(numbers)) from None


def _in_microseconds(field: Any) -> Any:
    """Python's times hold nothing finer."""
    import pyarrow as pa

    kind = field.type
    if pa.types.is_timestamp(kind):
        kind = pa.timestamp("us", kind.tz and "UTC")
    elif pa.types.is_struct(kind):
        kind = pa.struct([_in_microseconds(member) for member in kind])
    elif pa.types.is_list(kind):
        kind = pa.list_(_in_microseconds(kind.value_field))
    return field.with_type(kind)
