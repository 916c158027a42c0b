"""The values of a few fields across a batch, whether or not the records keep the rules."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
import numpy as np

from headwater.gate.batch import MIN_GROUP
from headwater.gate.decoding.decoder import Decoder
from headwater.gate.decoding.framing import Headers, read_frame
from headwater.gate.values import values_at
from headwater.gate.verdicts import InvalidRecord

if TYPE_CHECKING:
    from headwater.gate.columns.column import Column, Positions


class Cells(NamedTuple):
    owners: list[int]
    """The record that each value is from. An array gives several values, and a null gives none."""
    values: list[Any]


class CellReader:
    def __init__(self, decoder: Decoder, paths: Sequence[str], *, tuned: bool) -> None:
        from headwater.gate.columns.screen import Screen

        self._decoder, self._steps = decoder, {path: path.split(".") for path in paths}
        roots = {steps[0] for steps in self._steps.values()}
        self._screen = Screen(decoder, (), roots) if tuned and decoder.schema.format == "AVRO" else None

    def read(self, values: Sequence[bytes | None], headers: Sequence[Headers | None]) -> dict[str, Cells]:
        found = {path: Cells([], []) for path in self._steps}
        unread = np.ones(len(values), np.bool_)
        if self._screen and len(values) >= MIN_GROUP:
            for records, chosen, doubtful, _ in self._screen.read(values, headers):
                columns = [_leaf(records, steps) for steps in self._steps.values()]
                if all(columns):
                    unread[chosen] = doubtful
                    for cells, column in zip(found.values(), filter(None, columns), strict=True):
                        _extend(cells, column, chosen, np.flatnonzero(column.present & ~doubtful))
        for index in np.flatnonzero(unread).tolist():
            if (value := values[index]) is not None:
                record = self._record(value, headers[index])
                for path, steps in self._steps.items():
                    for cell in scalars_at(record, steps):
                        found[path].owners.append(index)
                        found[path].values.append(cell)
        return found

    def _record(self, value: bytes, headers: Headers | None) -> Any:
        try:
            return self._decoder.decode(value, headers)
        except (InvalidRecord, RecursionError):
            # JSON that does not fit its schema still says whom it is about.
            frame = read_frame(value, has_path=False)
            try:
                return msgspec.json.decode(value[frame.size if frame else 0 :])
            except (ValueError, msgspec.DecodeError, RecursionError):
                return None


def _leaf(records: "Column", steps: Sequence[str]) -> "Column | None":
    """None unless the path leads through records to text or whole numbers."""
    column = records
    for step in steps:
        if column.kind != "record" or step not in column.members:
            return None
        column = column.members[step]
    return column if column.kind in ("string", "int") else None


def _extend(cells: Cells, column: "Column", chosen: "Positions", kept: "Positions") -> None:
    taken = column.values.take(kept)
    cells.owners.extend(chosen[kept].tolist())
    cells.values.extend((taken.to_numpy(zero_copy_only=False) if column.kind == "string" else taken).tolist())


def scalars_at(record: Any, steps: Sequence[str]) -> Iterator[Any]:
    values = values_at(record, steps)
    while values:
        value = values.pop()
        if type(value) is list:
            values.extend(value)
        elif value is not None and type(value) not in (dict, bool):
            yield value
