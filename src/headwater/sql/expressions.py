"""What an expression is made from."""

import re
from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from headwater.sql.columns import name_of, nested_fields, type_text
from headwater.sql.dialects import spelled
from headwater.sql.scope import Scope
from headwater.sql.values import (
    AGGREGATION,
    CONDITIONAL,
    FILTER,
    IDENTITY,
    MENTION,
    SORT,
    TRANSFORMATION,
    WINDOW,
    Origins,
    Relation,
    Value,
    below,
    either,
    then,
)

_JSON_PATHS = (exp.JSONExtract, exp.JSONExtractScalar, exp.JSONBExtract, exp.JSONBExtractScalar)
_REFERENCES = (exp.Column, exp.Dot, exp.Bracket, exp.Query, exp.Parameter, *_JSON_PATHS)
_LEAVES = (exp.Literal, exp.DataType, exp.Identifier, exp.Var, exp.Null)
_PICKS_A_ROW = (exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.NthValue)
_KEY = re.compile(r"[^\W\d]\w*")

Step = tuple[exp.Expr, str]


def evaluate(node: exp.Expr, scope: Scope) -> Value:
    """The expression's value. Every column that it names is noted as mentioned."""
    value = _value(node, scope)
    scope.reading.mentions.update(value.origins)
    return value


def influence(node: exp.Expr | None, scope: Scope, how: str) -> None:
    """Notes that an expression decides which rows there are, or their order."""
    if node is not None:
        inner = node.this if isinstance(node, exp.Where | exp.Having | exp.Qualify) else node
        scope.reading.influences.update(evaluate(inner, scope).used(how, inner))


def _value(node: exp.Expr, scope: Scope) -> Value:
    while isinstance(node, exp.Alias | exp.Paren):
        node = node.this
    if isinstance(node, _REFERENCES):
        return _reference(node, scope)
    if isinstance(node, exp.Explode) and isinstance(node.this, exp.Expr):
        return _value(node.this, scope).element(node)
    if members := _struct_members(node, scope):
        parts = {name: evaluate(member, scope) for name, member in members}
        return scope.struct(either(list(parts.values())).used(TRANSFORMATION, node), parts)
    if isinstance(node, exp.Array | exp.ArrayAgg) and _holds_only_structs(node):
        items = either([_value(item, scope) for item in node.iter_expressions()])
        how = AGGREGATION if isinstance(node, exp.ArrayAgg) else TRANSFORMATION
        members_used = {name: replace(part, origins=part.used(how, node)) for name, part in items.parts()}
        return Value(items.used(how, node), "array<struct>", members=members_used or None)
    origins = _gather(node, scope)
    if isinstance(node, exp.Cast):
        nested = below(nested_fields("", node.to, scope.dialect), "")
        return Value(origins, type_text(node.to, scope.dialect), nested)
    return Value(origins)


def _holds_only_structs(array: exp.Expr) -> bool:
    return {type(item) for item in array.iter_expressions()} == {exp.Struct}


def _struct_members(node: exp.Expr, scope: Scope) -> list[tuple[str, exp.Expr]]:
    if isinstance(node, exp.Struct):
        pairs = [
            (p.this, p.expression) if isinstance(p, exp.PropertyEQ) else (p, p) for p in node.expressions
        ]
    elif isinstance(node, exp.Anonymous) and node.name.lower() == "named_struct":
        pairs = list(zip(node.expressions[::2], node.expressions[1::2], strict=False))
    else:
        return []
    members = [(spelled(key.name, scope.dialect, quoted=False), member) for key, member in pairs]
    names = {name for name, _ in members if _KEY.fullmatch(name)}
    return members if len(names) == len(members) else []


def _reference(node: exp.Expr, scope: Scope) -> Value:
    """A column, a subquery, or a path into either."""
    if isinstance(node, exp.Query):
        return scope.reading.query(node, scope).whole()
    if is_star(node):
        return expand_star(node, scope).whole()
    if isinstance(node, exp.Parameter) or isinstance(node.this, exp.Parameter):
        return _positional(node, scope)
    if isinstance(node, exp.Column):
        return scope.column([name_of(part, scope.dialect) for part in node.parts])
    if isinstance(node, exp.Dot):
        if not isinstance(node.expression, exp.Identifier):
            return Value(_gather(node.expression, scope))
        return _value(node.this, scope).member(name_of(node.expression, scope.dialect))
    if isinstance(node, exp.Identifier):
        return scope.column([name_of(node, scope.dialect)])
    return _subscript(node, scope)


def _positional(node: exp.Expr, scope: Scope) -> Value:
    """Snowflake's `$1` is a column; any other parameter is a value from outside."""
    if scope.dialect != "snowflake" or not node.name.isdigit() or not scope.sources:
        return Value()
    source = scope.source(node.text("table"))
    return (source.relation if source else scope.everything()).at(max(int(node.name) - 1, 0))


def _subscript(node: exp.Expr, scope: Scope) -> Value:
    base = node.this
    value = scope.column([base.name]) if isinstance(base, exp.Identifier) else _value(base, scope)
    steps = [step for step in (node.args.get("expression"), *node.expressions) if step is not None]
    for step in steps:
        if isinstance(step, exp.JSONPath) or step.is_string:
            for key in _keys(step):
                value = value.element() if value.type.startswith("map") else value.member(key)
        else:
            value = value.element() if isinstance(node, exp.Bracket) else value
            if chosen_by := evaluate(step, scope).used(TRANSFORMATION):
                value = Value(value.origins | chosen_by)
    kind = value.type if isinstance(node, exp.Bracket) else ""
    return replace(value, origins=value.used(TRANSFORMATION, node), type=kind)


def _keys(step: exp.Expr) -> list[str]:
    if isinstance(step, exp.JSONPath):
        names = [part.this for part in step.expressions if isinstance(part, exp.JSONPathKey)]
        return [name for name in names if isinstance(name, str) and _KEY.fullmatch(name)]
    return _KEY.findall(step.name) or ["?"]


def _gather(root: exp.Expr, scope: Scope) -> Origins:
    """Walks with a list, since a long chain of ANDs is as deep as it is long."""
    origins: Origins = {}
    pending: list[Step] = [(root, TRANSFORMATION)]
    while pending:
        node, how = pending.pop()
        if isinstance(node, _LEAVES):
            continue
        if isinstance(node, exp.Exists):
            scope.reading.query(node.this, scope)
        elif isinstance(node, _REFERENCES) or _is_row_argument(node):
            origins.update(_reference(node, scope).used(how, root))
        elif isinstance(node, exp.Lambda):
            origins.update(_lambda(node, scope).used(how, root))
        else:
            pending += ((child, then(use, how)) for child, use in _operands(node, scope))
    return origins


def _is_row_argument(node: exp.Expr) -> bool:
    return isinstance(node, exp.Star) and not isinstance(node.parent, exp.Count)


def _lambda(node: exp.Lambda, scope: Scope) -> Value:
    """The parameters stand for parts of the function's other arguments, which are read anyway."""
    inner = scope.child()
    inner.shared = {parameter.name.lower(): Value() for parameter in node.expressions}
    return _value(node.this, inner)


def _operands(node: exp.Expr, scope: Scope) -> Iterator[Step]:
    uses: dict[str | None, str] = {}
    usual = IDENTITY
    if isinstance(node, exp.Case | exp.If):
        uses = {"this": CONDITIONAL}
    elif isinstance(node, exp.Window):
        uses, usual = {"this": IDENTITY}, WINDOW
        yield from ((part, WINDOW) for part in _named_windows(node, scope))
    elif isinstance(node, exp.Filter):
        uses = {"expression": FILTER}
    elif isinstance(node, exp.WithinGroup):
        is_ordered_set = isinstance(node.this, exp.PercentileCont | exp.PercentileDisc | exp.Mode)
        yield node.this, IDENTITY
        yield from ((key, AGGREGATION if is_ordered_set else SORT) for key in node.expression.expressions)
        return
    elif isinstance(node, exp.Order):
        uses = {"expressions": WINDOW if isinstance(node.parent, exp.Window) else SORT}
    elif isinstance(node, exp.AggFunc) and not isinstance(node, _PICKS_A_ROW):
        usual = AGGREGATION
    elif isinstance(node, exp.Kwarg | exp.PropertyEQ | exp.Collate):
        named = "expression" if isinstance(node, exp.Collate) else "this"
        if isinstance(node.args.get(named), exp.Column):
            uses = {named: MENTION}
    for child in node.iter_expressions():
        if (use := uses.get(child.arg_key, usual)) != MENTION:
            yield child, use


def _named_windows(window: exp.Expr, scope: Scope) -> Iterator[exp.Expr]:
    seen = set()
    while (name := window.text("alias").lower()) in scope.windows and name not in seen:
        seen.add(name)
        window = scope.windows[name]
        yield from window.iter_expressions()


def is_star(node: exp.Expr) -> bool:
    last = (
        node.expression if isinstance(node, exp.Dot) else node.this if isinstance(node, exp.Column) else node
    )
    return isinstance(last, exp.Star)


def expand_star(node: exp.Expr, scope: Scope) -> Relation:
    """The columns of `*`, `t.*` or `struct.*`, after EXCEPT, REPLACE and RENAME."""
    if isinstance(node, exp.Star):
        return _modified(scope.everything(), node, scope)
    if isinstance(node, exp.Column):
        parts = [name_of(part, scope.dialect) for part in node.parts[:-1]]
        owner: Scope | None = scope
        while owner and not owner.source(".".join(parts)):
            owner = owner.parent
        source = owner.source(".".join(parts)) if owner else None
        if source and source.relation.row is None:
            return _modified(source.relation, node.this, scope)
        struct, star = scope.column(parts), node.this
    else:
        struct, star = _value(node.this, scope), node.expression
    members = struct.parts()
    return _modified(Relation(members, None if members else Value(struct.used(TRANSFORMATION))), star, scope)


def _modified(relation: Relation, star: exp.Expr, scope: Scope) -> Relation:
    left_out, replaced, renamed = (star.args.get(key) or [] for key in ("except_", "replace", "rename"))
    if not (left_out or replaced or renamed):
        return relation
    for column in (*left_out, *(alias.this for alias in renamed)):
        if value := relation.get(column.name):
            scope.reading.mentions.update(value.origins)
    gone = {column.name.lower() for column in left_out}
    values = {alias.alias.lower(): evaluate(alias, scope) for alias in replaced}
    names = {alias.this.name.lower(): name_of(alias.args["alias"], scope.dialect) for alias in renamed}
    columns = [
        (names.get(name.lower(), name), values.pop(name.lower(), value))
        for name, value in relation.columns
        if name.lower() not in gone
    ]
    if relation.rest is not None:
        columns += values.items()
        columns += [(new, relation.rest.named(old)) for old, new in names.items() if not relation.get(old)]
    return Relation(columns, relation.rest)
