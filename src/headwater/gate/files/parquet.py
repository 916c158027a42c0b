"""Parquet files."""

from collections.abc import Iterator
from typing import Any, BinaryIO

from headwater.gate.files.rows import Row, damaged
from headwater.model.errors import TooLarge

_PARQUET_BATCH = 2048


def parquet_rows(file: BinaryIO, place: str) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    read = 0
    try:
        parquet = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        schema = pa.schema([_in_microseconds(field) for field in parquet.schema_arrow])
        for batch in parquet.iter_batches(_PARQUET_BATCH, use_threads=False):
            for record in batch.cast(schema, safe=False).to_pylist(maps_as_pydicts="strict"):
                yield Row(read := read + 1, None, record)
        # Arrow stops at the end of the shortest column, and says nothing.
        if read != parquet.metadata.num_rows:
            raise ValueError
    except MemoryError:
        raise TooLarge(
            f"{place}: {_PARQUET_BATCH:,} rows from record {read + 1:,} on do not fit in memory. "
            "Write them as JSON Lines."
        ) from None
    except (pa.ArrowException, OSError, ValueError, OverflowError, KeyError):
        raise damaged(place, "Parquet", read + 1) from None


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
