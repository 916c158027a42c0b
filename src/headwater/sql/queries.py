"""A query's columns, in one pass that resolves each name where it stands."""

from collections.abc import Iterator

from sqlglot import exp

from headwater.sql.columns import name_of
from headwater.sql.expressions import evaluate, expand_star, influence, is_star
from headwater.sql.scope import Scope, Source, any_of, column_of
from headwater.sql.sources import add_joins, add_source, alias_columns, exploded, pivoted
from headwater.sql.values import FILTER, GROUP_BY, JOIN, SORT, Column, Relation, Value, either
from headwater.sql.words import words

# In the others, an output column may be named by a later one, or in WHERE.
_ALIASES_COME_LATE = words("postgres mysql tsql fabric oracle bigquery trino presto athena hive")
_GROUPINGS = (exp.Group, exp.Rollup, exp.Cube, exp.GroupingSets, exp.Tuple, exp.Paren, exp.Ordered)
_ORDERINGS = (exp.Order, exp.Cluster, exp.Distribute)
_MAX_RECURSIONS = 20


def read_query(node: exp.Expr, outer: Scope) -> Relation:
    scope = with_ctes(node, outer)
    if isinstance(node, exp.Select):
        return _select(node, scope)
    if isinstance(node, exp.SetOperation):
        relation = _set_operation(node, scope)
    elif isinstance(node, exp.Values):
        relation = _values(node, scope)
    elif isinstance(node, exp.Subquery | exp.Paren):
        relation = scope.reading.query(node.this, scope)
    elif isinstance(node, exp.Pivot):
        add_source(node.this, scope)
        return pivoted(node, scope.sources[0], scope)
    else:
        add_source(node, scope)
        return scope.everything()
    result = scope.child()
    result.add(Source((), relation))
    _sort(node, relation, result)
    return relation


def with_ctes(node: exp.Expr, outer: Scope) -> Scope:
    """A new scope that holds the statement's common table expressions."""
    scope = outer.child()
    clause = node.args.get("with_")
    for cte in clause.expressions if clause else ():
        name, names = cte.alias.lower(), alias_columns(cte, scope)
        if cte.args.get("scalar"):
            scope.shared[name] = evaluate(cte.this, scope)
        elif _is_recursive(cte, clause, scope):
            _recurse(cte.this.unnest(), name, names, scope)
        else:
            scope.ctes[name] = scope.reading.query(cte.this, scope).renamed(names)
    return scope


def _is_recursive(cte: exp.Expr, clause: exp.Expr | None, scope: Scope) -> bool:
    needs_no_keyword = scope.dialect in ("tsql", "fabric", "oracle", "snowflake", "sqlite", "")
    body = cte.this.unnest()
    if not isinstance(body, exp.Union) or not (needs_no_keyword or (clause and clause.args.get("recursive"))):
        return False
    tables = body.expression.find_all(exp.Table)
    return any(table.name.lower() == cte.alias.lower() and not table.db for table in tables)


def _recurse(body: exp.Expr, name: str, names: list[str], scope: Scope) -> None:
    """Reads the body again until no column gains an origin."""
    anchor = body
    while isinstance(anchor, exp.SetOperation):
        anchor = anchor.this
    scope.ctes[name] = read_query(anchor, with_ctes(body, scope)).renamed(names)
    for _ in range(_MAX_RECURSIONS):
        before = [value.origins.keys() for _, value in scope.ctes[name].columns]
        scope.ctes[name] = read_query(body, scope).renamed(names)
        if before == [value.origins.keys() for _, value in scope.ctes[name].columns]:
            return


def _values(node: exp.Values, scope: Scope) -> Relation:
    rows = [row.expressions if isinstance(row, exp.Tuple) else [row] for row in node.expressions]
    columns = [either([evaluate(cell, scope) for cell in cells]) for cells in zip(*rows, strict=False)]
    return Relation([(f"column{index}", value) for index, value in enumerate(columns, 1)])


def _set_operation(node: exp.Expr, scope: Scope) -> Relation:
    steps = [node]
    while isinstance(steps[-1].this, exp.SetOperation):
        steps.append(steps[-1].this)
    result = read_query(steps[-1].this, scope)
    for step in reversed(steps):
        other = read_query(step.expression, scope)
        if step.args.get("by_name"):
            result = _union_by_name(result, other)
            continue
        # The two sides must stay equally wide, so even a column that `*` brought in is needed.
        for _, value in (*result.columns, *other.columns):
            scope.reading.mentions.update(value.origins)
        if isinstance(step, exp.Except):
            scope.reading.influences.update(other.whole().used(FILTER))
        else:
            result = _union(result, other)
    return result


def _union(first: Relation, second: Relation) -> Relation:
    placed = len(first.in_place)
    loose = (
        Value()
        if first.rest is None
        else Relation(second.columns[placed:], second.rest or Value()).unplaced()
    )
    columns = [
        (name, either([value, second.at(index) if index < placed else loose]))
        for index, (name, value) in enumerate(first.columns)
    ]
    return Relation(columns, first.rest and either([first.rest, loose]), first.placed)


def _union_by_name(first: Relation, second: Relation) -> Relation:
    names = [name for name, _ in first.columns] + [name for name, _ in second.columns if not first.get(name)]
    sides = (first, second)
    columns = [(name, either([v for side in sides if (v := column_of(side, name))])) for name in names]
    rests = [side.rest for side in sides if side.rest]
    return Relation(columns, either(rests) if rests else None)


def _select(node: exp.Select, scope: Scope) -> Relation:
    if source := node.args.get("from_"):
        add_source(source.this, scope)
    add_joins(node, scope)
    return select_from(node, scope)


def select_from(node: exp.Expr, scope: Scope) -> Relation:
    """The rest of a SELECT, once its sources are in scope."""
    if match := node.args.get("match"):
        _match_recognize(match, scope)
    scope.windows = {window.name.lower(): window for window in node.args.get("windows") or ()}
    relation = _project(node, scope)
    for clause in ("prewhere", "where"):
        influence(node.args.get(clause), scope, FILTER)
    influence(node.args.get("connect"), scope, JOIN)
    scope.aliases = {name.lower(): value for name, value in relation.columns}
    if group := node.args.get("group"):
        _group(group, node, relation, scope)
    for clause in ("having", "qualify"):
        influence(node.args.get(clause), scope, FILTER)
    if (distinct := node.args.get("distinct")) and distinct.args.get("on"):
        _keys(distinct.args["on"], relation, scope, GROUP_BY, outputs_first=True)
    for window in scope.windows.values():
        evaluate(window, scope)
    _sort(node, relation, scope)
    if node.args.get("kind") == "STRUCT":
        return Relation([("_col_0", scope.struct(relation.whole().origins, dict(relation.columns)))])
    return relation


def _match_recognize(match: exp.Expr, scope: Scope) -> None:
    """Pattern variables are further names for the source, and measures are further columns."""
    rows = scope.everything()
    variables = {column.table.lower() for column in match.find_all(exp.Column)}
    inner = scope.child()
    inner.add(Source(tuple(sorted(variables)), rows))
    for part in match.args.get("define") or ():
        influence(part, inner, FILTER)
    keys = match.args.get("partition_by") or []
    for key in keys:
        influence(key, inner, GROUP_BY)
    influence(match.args.get("order"), inner, SORT)
    measures = [_output(part.this, 0, inner) for part in match.args.get("measures") or ()]
    every_row = "ALL ROWS" in match.text("rows").upper()
    kept = rows.columns if every_row else [_output(key, 0, inner) for key in keys]
    scope.sources, scope.star = [], []
    scope.add(Source((match.alias.lower(),), Relation(kept + measures, rows.rest if every_row else None)))


def _project(node: exp.Expr, scope: Scope) -> Relation:
    columns: list[Column] = []
    unknown: list[Relation] = []
    placed = None
    for item in node.expressions:
        if is_star(item):
            expanded = expand_star(item, scope)
            scope.reading.session.pass_on(len(expanded.columns))
            if expanded.rest is not None:
                placed = len(columns) + len(expanded.in_place) if placed is None else placed
                unknown.append(expanded)
            columns += expanded.columns
        elif isinstance(item, exp.Aliases) or _makes_columns(item, scope):
            columns += _generated(item, scope)
        else:
            name, value = _output(item, len(columns), scope)
            columns.append((name, value))
            if isinstance(item, exp.Alias) and scope.dialect not in _ALIASES_COME_LATE:
                scope.aliases[name.lower()] = value
    return Relation(columns, any_of(unknown), placed)


def _makes_columns(item: exp.Expr, scope: Scope) -> bool:
    return isinstance(item, exp.Explode | exp.Inline) and scope.dialect in ("spark", "databricks", "hive")


def _generated(item: exp.Expr, scope: Scope) -> list[Column]:
    call = item.this if isinstance(item, exp.Aliases) else item
    names = [name_of(name, scope.dialect) for name in item.expressions] if call is not item else []
    if isinstance(call, exp.Explode | exp.Inline):
        return exploded(call, evaluate(call.this, scope), names, scope.dialect)
    return [(name, evaluate(call, scope)) for name in names]


def _output(item: exp.Expr, position: int, scope: Scope) -> Column:
    value = evaluate(item, scope)
    if isinstance(item, exp.Alias):
        return name_of(item.args["alias"], scope.dialect), value
    while isinstance(item, exp.Cast | exp.Paren | exp.Window | exp.Filter | exp.Bracket):
        item = item.this
    if isinstance(item, exp.Column | exp.Dot):
        name = name_of(item.expression if isinstance(item, exp.Dot) else item, scope.dialect)
        # A column passed on as it is keeps the spelling that its table has.
        known = (origin.field for origin in value.origins if origin.field)
        return next((field for field in known if field.lower() == name.lower()), name), value
    if isinstance(item, exp.Func) and scope.dialect in ("postgres", "redshift"):
        return (item.name if isinstance(item, exp.Anonymous) else item.sql_name()).lower(), value
    return f"_col_{position}", value


def _group(group: exp.Expr, select: exp.Expr, relation: Relation, scope: Scope) -> None:
    _keys(group, relation, scope, GROUP_BY, outputs_first=False)
    if group.args.get("all") and not group.expressions:
        for item in select.expressions:
            if not item.find(exp.AggFunc):
                influence(item.unalias(), scope, GROUP_BY)


def _sort(node: exp.Expr, relation: Relation, scope: Scope) -> None:
    for clause in ("order", "sort", "cluster", "distribute"):
        if keys := node.args.get(clause):
            _keys(keys, relation, scope, SORT, outputs_first=True)
    for clause in ("limit", "offset"):
        influence(node.args.get(clause), scope, FILTER)


def _flattened(node: exp.Expr) -> Iterator[exp.Expr]:
    if isinstance(node, _GROUPINGS + _ORDERINGS):
        for child in node.iter_expressions():
            yield from _flattened(child)
    else:
        yield node


def _keys(clause: exp.Expr, output: Relation, scope: Scope, how: str, *, outputs_first: bool) -> None:
    """GROUP BY or ORDER BY, whose items may be output columns by name or by number."""
    for key in _flattened(clause):
        value = None
        if isinstance(key, exp.Literal) and key.is_int and int(key.name) > 0:
            value = output.at(int(key.name) - 1)
        elif outputs_first and isinstance(key, exp.Column) and not key.table:
            value = output.get(name_of(key, scope.dialect))
        if value is None:
            influence(key, scope, how)
        else:
            scope.reading.influences.update(value.used(how))
