"""CEL on columns. Each result says for which records it is certain; errors and edge cases are not."""

import operator
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headwater.contracts.formats.expressions import compiled
from headwater.gate.columns.column import EXACT_IN_FLOAT, Column, Mask, Untranslatable, mask_of
from headwater.gate.rules.syntax import Node
from headwater.gate.values import instant_of

_KINDS = {bool: "bool", int: "int", float: "float", str: "string", type(None): "null"}
_ORDERINGS = {"_<_": operator.lt, "_<=_": operator.le, "_>_": operator.gt, "_>=_": operator.ge}
_ARITHMETIC = {"_+_": operator.add, "_-_": operator.sub, "_*_": operator.mul, "_/_": operator.truediv}
_SEARCHES = {
    "startsWith": "starts_with",
    "endsWith": "ends_with",
    "contains": "match_substring",
    "matches": "match_substring_regex",
}
_INSTANT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", re.ASCII)
_MAX_ITEMS = 1000
"""CEL gives up after 10,000 turns of all a rule's loops, so long lists are left to it."""
_YES, _NO = np.True_, np.False_


class Value(NamedTuple):
    """Arrays, or scalars that hold for every record. Where it is neither known nor null, CEL must decide."""

    kind: str
    data: Any
    known: Any = _YES
    null: Any = _NO
    column: Column | None = None

    @property
    def true(self) -> Any:
        return self.of("bool").known & self.data

    @property
    def false(self) -> Any:
        return self.of("bool").known & ~self.data

    def of(self, *kinds: str) -> "Value":
        if self.kind not in kinds:
            raise Untranslatable
        return self


def certainly_true(tree: Node, records: Column) -> Mask:
    return np.asarray(records.present & _evaluate(tree, {"record": _value(records, _YES)}).true)


def _value(column: Column, reached: Any) -> Value:
    kind = "float" if column.kind == "decimal" else "other" if column.holds_times else column.kind
    reached = reached & ~column.absent
    return Value(kind, column.values, reached & column.present, reached & ~column.present, column)


def _truth(true: Any, false: Any) -> Value:
    return Value("bool", true, true | false)


def _evaluate(node: Node, scope: Mapping[str, Value]) -> Value:
    if node.kind == "constant":
        kind = _KINDS[type(node.value)]
        if kind == "null":
            return Value(kind, None, _NO, _YES)
        return Value(kind, node.value if kind == "string" else np.array(node.value)[()])
    if node.kind == "name" and node.value in scope:
        return scope[node.value]
    if node.kind in ("select", "has"):
        holder = _evaluate(node.operands[0], scope).of("record")
        member = _column_of(holder).member(node.value)
        if node.kind == "has":
            return Value("bool", ~member.absent, holder.known)
        return _value(member, holder.known)
    if node.kind == "loop":
        return _quantified(node, scope)
    if node.kind == "call" and node.value == "@in":
        return _among(_evaluate(node.operands[0], scope), node.operands[1])
    if node.kind == "call":
        return _call(node.value, [_evaluate(operand, scope) for operand in node.operands])
    raise Untranslatable


def _call(name: str, operands: list[Value]) -> Value:
    match name, operands:
        case "_&&_", [left, right]:
            return _truth(left.true & right.true, left.false | right.false)
        case "_||_", [left, right]:
            return _truth(left.true | right.true, left.false & right.false)
        case "!_", [one]:
            return _truth(one.false, one.true)
        case "_?_:_", [test, then, other]:
            return _truth(
                test.true & then.true | test.false & other.true,
                test.true & then.false | test.false & other.false,
            )
        case "_==_", [left, right]:
            return _equal(left, right)
        case "_!=_", [left, right]:
            return _call("!_", [_equal(left, right)])
        case _, [left, right] if name in _ORDERINGS:
            return _compared(_ORDERINGS[name], left.of("int", "float", "time"), right)
        case _, [left, right] if name in _ARITHMETIC:
            return _calculated(name, left.of("int", "float"), right.of(left.kind))
        case _, [text, Value("string", str(pattern))] if name in _SEARCHES:
            return _searched(name, text.of("string"), pattern)
        case _, [one]:
            return _unary(name, one)
    raise Untranslatable


def _unary(name: str, one: Value) -> Value:
    match name, one.kind:
        case "size", "list":
            return Value("int", one.data, one.known)
        case "size", "string" if one.column:
            return Value("int", pc.utf8_length(one.data).to_numpy().astype(np.int64), one.known)
        case "double", "int" | "float":
            return Value("float", one.data.astype(np.float64), one.known)
        case "timestamp", "time":
            return Value("time", one.data, one.known)
        case "timestamp", "string" if not one.column and _INSTANT.fullmatch(one.data):
            if (instant := instant_of(one.data)) is not None:
                return Value("time", np.int64(instant))
    raise Untranslatable


def _equal(left: Value, right: Value) -> Value:
    true, false = left.null & right.null, left.null & right.known | left.known & right.null
    if "null" in (left.kind, right.kind):
        return _truth(true, false)
    if left.kind == right.kind == "string" and (left.column or right.column):
        both = Value("bool", mask_of(pc.equal(left.data, right.data)), left.known & right.known)
    else:
        both = _compared(operator.eq, left.of("int", "float", "time", "bool"), right)
    return _truth(true | both.true, false | both.false)


def _compared(compare: Callable[[Any, Any], Any], left: Value, right: Value) -> Value:
    known = left.known & right.known
    if {left.kind, right.kind} == {"int", "float"}:
        known = known & _small(left if left.kind == "int" else right, EXACT_IN_FLOAT)
    else:
        right.of(left.kind)
    for side in (left, right):
        if side.kind == "float":
            known = known & ~np.isnan(side.data)
    return Value("bool", compare(left.data, right.data), known)


def _calculated(name: str, left: Value, right: Value) -> Value:
    known = left.known & right.known
    for column in filter(None, (left.column, right.column)):
        known = known & ~column.integers
    if name == "_/_":
        known = known & (right.of("float").data != 0)
    elif left.kind == "int":
        bound = 2**31 if name == "_*_" else 2**62
        known = known & _small(left, bound) & _small(right, bound)
    return Value(left.kind, _ARITHMETIC[name](left.data, right.data), known)


def _small(integers: Value, bound: int) -> Any:
    return (-bound < integers.data) & (integers.data < bound)


def _among(needle: Value, listed: Node) -> Value:
    if (
        listed.kind != "list"
        or not listed.operands
        or any(each.kind != "constant" for each in listed.operands)
    ):
        raise Untranslatable
    choices = [each.value for each in listed.operands]
    if needle.kind == "string" and needle.column and all(type(each) is str for each in choices):
        found = mask_of(pc.is_in(needle.data, pa.array(choices, pa.large_string())))
        return _truth(needle.known & found, needle.known & ~found | needle.null)
    result = _truth(_NO, _YES)
    for each in listed.operands:
        result = _call("_||_", [result, _equal(needle, _evaluate(each, {}))])
    return result


def _searched(name: str, text: Value, pattern: str) -> Value:
    _column_of(text)
    if name == "matches":
        # Both sides use RE2, but CEL may refuse a pattern that Arrow takes.
        probe = compiled("''.matches(pattern)", ("pattern",))
        if "\0" in pattern or type(probe.eval(data={"pattern": pattern}).plain_value()) is not bool:
            raise Untranslatable
    try:
        return Value("bool", mask_of(getattr(pc, _SEARCHES[name])(text.data, pattern)), text.known)
    except pa.ArrowInvalid:
        raise Untranslatable from None


def _quantified(node: Node, scope: Mapping[str, Value]) -> Value:
    """`all` and `exists`, as their macros expand, where the test reads only the item and has no loop."""
    source, start, _, step, result = node.operands
    is_all = (start, step.value) == (Node("constant", True), "_&&_")
    is_exists = (start, step.value) == (Node("constant", False), "_||_")
    if (
        not (is_all or is_exists)
        or step.operands[0] != result
        or "record" not in scope
        or node.value == "record"
    ):
        raise Untranslatable
    listed = _evaluate(source, scope).of("list")
    column = _column_of(listed)
    assert column.items
    listed = listed._replace(known=listed.known & (listed.data <= _MAX_ITEMS))
    each = _evaluate(step.operands[1], {node.value: _value(column.items, _YES)})
    everywhere = np.ones(len(column.owners), np.bool_)
    settles, leaves_open = (each.false, each.true) if is_all else (each.true, each.false)
    settled = listed.known & column.of_any_item(everywhere & settles)
    exhausted = listed.known & ~column.of_any_item(everywhere & ~leaves_open)
    return _truth(exhausted, settled) if is_all else _truth(settled, exhausted)


def _column_of(value: Value) -> Column:
    if value.column is None:
        raise Untranslatable
    return value.column
