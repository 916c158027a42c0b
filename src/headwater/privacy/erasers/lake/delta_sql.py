"""Predicates and assignments for Delta Lake, which writes both into its log."""

import hashlib
import secrets
from collections.abc import Collection, Mapping
from typing import Any

import pyarrow as pa

from headwater.model.time import format_instant
from headwater.privacy.erasers.base import Unsupported
from headwater.privacy.erasers.lake.columns import root_in, stand_in
from headwater.privacy.erasers.lake.delta_log import SALT_PREFIX
from headwater.privacy.erasers.matching import LEAST_MILLISECONDS, Before, key_in
from headwater.signatures.identifiers import as_text


def _resolved(schema: Any, path: str) -> list[Any]:
    """The column, then each member on the way to the field. Empty if the table has no such field."""
    if (root := root_in(schema.names, path)) is None:
        return []
    chain = [schema.field(root)]
    for step in path[len(root) :].split(".")[1:]:
        if not pa.types.is_struct(chain[-1].type):
            raise Unsupported(f"{path} is inside an array or a map, which this eraser cannot change.")
        if (member := key_in(chain[-1].type.names, step)) is None:
            return []
        chain.append(chain[-1].type.field(member))
    return chain


def _text(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"


def _reference(chain: list[Any]) -> str:
    return (
        '"' + str(chain[0].name).replace('"', '""') + '"' + "".join(f"[{_text(m.name)}]" for m in chain[1:])
    )


def among(schema: Any, values: Mapping[str, Collection[Any]]) -> list[str]:
    """Compares salted hashes of the values as stored, so that none of them is ever written to the log."""
    salt, tests = SALT_PREFIX + secrets.token_hex(16), []
    for path, cells in values.items():
        if not cells or not (chain := _resolved(schema, path)):
            continue
        kind, value = chain[-1].type, _reference(chain)
        if pa.types.is_nested(kind):
            raise Unsupported(f"{path} is an array or a map, which this eraser cannot change.")
        if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
            value = f"CAST({value} AS DECIMAL(38, 0))"
        spelt = f"encode({value}, 'hex')" if pa.types.is_binary(kind) else f"CAST({value} AS STRING)"
        hashes = (hashlib.md5((salt + as_text(cell)).encode(), usedforsecurity=False) for cell in cells)
        tests.append(f"md5(concat('{salt}', {spelt})) IN ({', '.join(_text(h.hexdigest()) for h in hashes)})")
    return tests


def before(schema: Any, condition: Before) -> list[str]:
    if not (chain := _resolved(schema, condition.field)):
        return []
    kind, moment = chain[-1].type, format_instant(condition.instant)
    if pa.types.is_integer(kind):
        return [f"{_reference(chain)} BETWEEN {LEAST_MILLISECONDS} AND {condition.instant // 1000 - 1}"]
    if pa.types.is_date(kind):
        return [f"{_reference(chain)} < {_text(format_instant(condition.instant - 1)[:10])}"]
    if pa.types.is_timestamp(kind):
        return [f"{_reference(chain)} < {_text(moment if kind.tz else moment.removesuffix('Z'))}"]
    return [f"TRY_CAST({_reference(chain)} AS TIMESTAMP) < CAST({_text(moment)} AS TIMESTAMP)"]


def blanking(schema: Any, paths: Collection[str]) -> dict[str, str]:
    chains = [chain for path in paths if (chain := _resolved(schema, path))]
    roots = {chain[0].name: chain[0] for chain in chains}
    return {assigned(name): _rebuilt([root], chains) for name, root in roots.items()}


def unchanged(schema: Any, partitions: Collection[str]) -> dict[str, str]:
    """An assignment that makes the engine write a file again."""
    field = next(field for field in schema if field.name not in partitions)
    return {assigned(field.name): _reference([field])}


def assigned(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _rebuilt(chain: list[Any], blanked: list[list[Any]]) -> str:
    within = [other for other in blanked if other[: len(chain)] == chain]
    if chain in within:
        value = None if chain[-1].nullable else stand_in(chain[-1])
        return "NULL" if value is None else _text(value) if isinstance(value, str) else "0"
    if not within:
        return _reference(chain)
    members = ", ".join(f"{_text(m.name)}, {_rebuilt([*chain, m], within)}" for m in chain[-1].type)
    return f"named_struct({members})"
