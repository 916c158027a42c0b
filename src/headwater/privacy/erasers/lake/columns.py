"""Conditions and changes on Arrow tables."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from headwater.privacy.erasers.base import Unsupported
from headwater.privacy.erasers.matching import Among, Condition, Erasure, Match, key_in, picked
from headwater.privacy.erasers.needles import FEW
from headwater.signatures.identifiers import ERASED, SEPARATORS

_TYPES = pa.types


def paths_in(fields: Any, parent: str = "") -> Iterator[str]:
    for field in fields:
        yield parent + field.name
        kind = field.type
        while _is_list(kind):
            kind = kind.value_type
        if _TYPES.is_struct(kind):
            yield from paths_in(kind, f"{parent}{field.name}.")


def root_in(names: Sequence[str], path: str) -> str | None:
    root: str | None = key_in(names, path) or key_in(names, path.partition(".")[0])
    return root


def mask_of(table: Any, match: Match) -> Any:
    mask = pa.repeat(False, len(table))
    for condition in match:
        if (root := root_in(table.column_names, condition.field)) is not None:
            mask = pc.or_(mask, pc.fill_null(_tested(table, root, condition), False))
    return mask


def _tested(table: Any, root: str, condition: Condition) -> Any:
    column = table[root]
    for step in filter(None, condition.field[len(root) :].split(".")):
        if not _TYPES.is_struct(column.type) or (member := key_in(column.type.names, step)) is None:
            return _tested_one_by_one(table, root, condition)
        column = pc.struct_field(column, [column.type.get_field_index(member)])
    column = _plain(column)
    if isinstance(condition, Among):
        if _TYPES.is_integer(column.type) and column.type != pa.uint64():
            numbers = [int(text) for text in condition.values if _is_number(text)]
            return pc.is_in(column.cast(pa.int64()), pa.array(numbers, pa.int64()))
        if _is_text(column.type):
            return pc.is_in(_folded(column, condition), pa.array(condition.values, column.type))
    elif _TYPES.is_timestamp(column.type):
        moments = column.cast(pa.timestamp("us", column.type.tz), safe=False).cast(pa.int64())
        return pc.less(moments, condition.instant)
    return _tested_one_by_one(table, root, condition)


def _tested_one_by_one(table: Any, root: str, condition: Condition) -> Any:
    records = records_of(table.select([root]))
    return pa.array([condition.holds(picked(record, condition.field)) for record in records], pa.bool_())


def records_of(table: Any) -> list[dict[str, Any]]:
    """Python has no nanoseconds."""
    for index, field in enumerate(table.schema):
        if _TYPES.is_timestamp(field.type) and field.type.unit == "ns":
            coarser = table[index].cast(pa.timestamp("us", field.type.tz), safe=False)
            table = table.set_column(index, field.name, coarser)
    records: list[dict[str, Any]] = table.to_pylist(maps_as_pydicts="lossy")
    return records


def _is_number(text: str) -> bool:
    return (
        len(text) < 21
        and text.removeprefix("-").isdecimal()
        and str(int(text)) == text
        and abs(int(text)) < 2**63
    )


def _is_text(kind: Any) -> bool:
    return bool(_TYPES.is_string(kind) or _TYPES.is_large_string(kind))


def _is_list(kind: Any) -> bool:
    return bool(_TYPES.is_list(kind) or _TYPES.is_large_list(kind) or _TYPES.is_fixed_size_list(kind))


def _plain(column: Any) -> Any:
    return column.cast(column.type.value_type) if _TYPES.is_dictionary(column.type) else column


def _folded(column: Any, condition: Among) -> Any:
    if condition.fold == "exact":
        return column
    is_ascii = all(map(str.isascii, condition.values))
    column = pc.ascii_lower(column) if is_ascii else pc.utf8_lower(column)
    if condition.fold == "lower":
        return pc.utf8_trim_whitespace(column)
    for separator in SEPARATORS:
        column = pc.replace_substring(column, separator, "")
    return column


def columns_naming(table: Any, erasure: Erasure) -> list[str]:
    """Those with a needle anywhere in their text."""
    return [name for name in table.column_names if erasure.needles and _names(table[name], erasure)]


def _names(column: Any, erasure: Erasure) -> bool:
    column = _plain(column)
    kind = column.type
    if _TYPES.is_struct(kind):
        return any(_names(member, erasure) for member in column.flatten())
    if _TYPES.is_map(kind):
        return any(_names(chunk.values, erasure) for chunk in getattr(column, "chunks", [column]))
    if _is_list(kind):
        return _names(pc.list_flatten(column), erasure)
    if not (_is_text(kind) or _TYPES.is_binary(kind) or _TYPES.is_large_binary(kind)):
        return False
    if len(erasure.needles) <= FEW:
        return bool(pc.any(pc.match_substring_regex(column, f"(?i){erasure.pattern}")).as_py())
    # RE2 refuses a very long pattern, and is slow on each value with one that it only just takes.
    values = pc.unique(column).drop_null().cast(pa.large_binary()).to_pylist()
    return erasure.is_named_in(b"\n".join(values).decode(errors="replace"))


def unused_values(table: Any) -> Iterator[Any]:
    """A categorical column is written with its whole dictionary, even the values that no row has."""
    for name, column in zip(table.flatten().column_names, table.flatten().columns, strict=True):
        for chunk in column.chunks if _TYPES.is_dictionary(column.type) else ():
            is_used = pc.is_in(chunk.dictionary, chunk.dictionary_decode())
            yield pa.table({name: chunk.dictionary.filter(pc.invert(is_used))})


def changed(table: Any, masks: Sequence[Any], erasure: Erasure) -> Any:
    """`masks` has the rows of each change."""
    going = pa.repeat(False, len(table))
    for mask, change in zip(masks, erasure.changes, strict=True):
        if change.blank is None:
            going = pc.or_(going, mask)
        for path in change.blank or ():
            if (root := root_in(table.column_names, path)) is not None:
                index, steps = table.schema.get_field_index(root), path[len(root) :].split(".")[1:]
                field, flat = (
                    table.field(index),
                    pa.chunked_array([mask]) if isinstance(mask, pa.Array) else mask,
                )
                column = _blanked(table[index].combine_chunks(), field, steps, flat.combine_chunks())
                table = table.set_column(index, field, column)
    # Decoded, so that writing makes dictionaries of only the values that are left.
    return _retyped(
        table.filter(pc.invert(going)), lambda kind: kind.value_type if _TYPES.is_dictionary(kind) else kind
    )


def without_views(table: Any) -> Any:
    """Delta Lake writes text as views, which Arrow can neither filter nor search."""
    plain = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    return _retyped(table, lambda kind: plain.get(kind, kind))


def _retyped(table: Any, leaf: Callable[[Any], Any]) -> Any:
    def mapped(field: Any) -> Any:
        kind = field.type
        if _TYPES.is_struct(kind):
            return field.with_type(pa.struct(map(mapped, kind)))
        if _TYPES.is_map(kind):
            return field.with_type(pa.map_(mapped(kind.key_field), mapped(kind.item_field)))
        if _TYPES.is_list(kind) or _TYPES.is_large_list(kind):
            return field.with_type(
                (pa.list_ if _TYPES.is_list(kind) else pa.large_list)(mapped(kind.value_field))
            )
        return field.with_type(leaf(kind))

    schema = pa.schema(map(mapped, table.schema))
    return table if schema == table.schema else table.cast(schema)


def _blanked(column: Any, field: Any, steps: list[str], mask: Any) -> Any:
    if not steps:
        plain = _plain(column)
        blank = pa.scalar(None if field.nullable else stand_in(field), plain.type)
        return pc.if_else(mask, blank, plain).cast(field.type)
    if not _TYPES.is_struct(field.type):
        raise Unsupported(f"A member of {field.name} cannot be emptied alone. Name the whole column.")
    members = [
        _blanked(column.field(at), member, steps[1:], mask)
        if member.name.lower() == steps[0].lower()
        else column.field(at)
        for at, member in enumerate(field.type)
    ]
    return pa.StructArray.from_arrays(members, fields=list(field.type), mask=column.is_null())


def stand_in(field: Any) -> Any:
    kind = field.type
    if _is_text(kind) or _TYPES.is_string_view(kind):
        return ERASED + secrets.token_hex(8)
    if (
        _TYPES.is_integer(kind)
        or _TYPES.is_floating(kind)
        or _TYPES.is_decimal(kind)
        or _TYPES.is_temporal(kind)
    ):
        return 0
    raise Unsupported(f"{field.name} can be neither null nor replaced. Delete the rows, or allow nulls.")
