"""CEL over a plain record."""

from collections.abc import Iterable
from datetime import date, time
from decimal import Decimal
from typing import Any

from google.protobuf.timestamp_pb2 import Timestamp
from google.protobuf.wrappers_pb2 import BytesValue, StringValue

from headwater.contracts.formats.expressions import compiled
from headwater.gate.rules.syntax import fields_read, tree_of
from headwater.gate.values import TIMES_AS_TEXT, as_float, instant_of
from headwater.model.errors import InvalidInput
from headwater.model.fields import Field

Times = dict[str, Any]
"""Field names, nested as in the record, down to True for each that holds a time as text."""

# The library's own messages can quote a value.
_CAUSES = {
    "null_type": "a value is null",
    "No matching overloads": "the types do not fit the operation",
    "Key not found": "a field or key is absent",
    "non-message type": "a field is read from something that has none",
    "overflow": "a number overflows",
    "out of range": "a number is out of range",
    "by zero": "it divides by zero",
    "index out of": "an index is out of bounds",
    "convert": "a value cannot be converted",
}


class ExpressionFailed(InvalidInput):
    pass


class Expression:
    """Dates and times are CEL timestamps in every format, and decimals are doubles."""

    def __init__(self, text: str, fields: Iterable[Field] = (), *, condition: bool = True) -> None:
        self._program = compiled(text, ("record",), condition=condition)
        self.tree = tree_of(self._program)
        self.reads = fields_read(self.tree, "record")
        self._times: Times = {}
        for field in fields:
            if field.type in TIMES_AS_TEXT:
                *parents, name = field.path.split(".")
                holder = self._times
                for parent in parents:
                    holder = holder.setdefault(parent, {})
                holder[name] = True

    def evaluate(self, record: Any) -> Any:
        """Raises ExpressionFailed with a clause that holds no value."""
        if self.reads is not None and type(record) is dict:
            record = {name: record[name] for name in self.reads if name in record}
        try:
            result = self._program.eval(data={"record": _for_cel(record, self._times)})
            value = result.plain_value()
        except RuntimeError as error:
            if "budget" in str(error):
                raise ExpressionFailed("its loops take more steps than CEL allows") from None
            raise ExpressionFailed("the record holds what CEL cannot") from None
        if type(value) is str and str(result.type()) == "ERROR":
            raise ExpressionFailed(next((v for k, v in _CAUSES.items() if k in value), "CEL gave an error"))
        return value


def _for_cel(value: Any, times: Any) -> Any:
    kind = type(value)
    if kind is dict:
        inner = times if type(times) is dict else {}
        return {key: _for_cel(each, inner.get(key)) for key, each in value.items()}
    if kind is list:
        return [_for_cel(each, times) for each in value]
    is_time = isinstance(value, date) or (times is True and kind is str)
    if is_time and (instant := instant_of(value)) is not None:
        return Timestamp(seconds=instant // 1_000_000, nanos=instant % 1_000_000 * 1000)
    # One value that CEL cannot hold would fail a rule about its neighbours.
    if kind is int and not -(2**63) <= value < 2**64:
        return as_float(value)
    if kind is str and not value.isascii():
        value = value.encode(errors="replace").decode()
    # The library cuts a bare string at its first NUL.
    if kind is str and "\0" in value:
        return StringValue(value=value)
    if kind is bytes:
        return BytesValue(value=value)
    if kind is Decimal:
        return float(value)
    return value.isoformat() if kind is time else value
