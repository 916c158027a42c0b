"""What names mean at one place in a statement."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from headwater.sql.session import Entry, Session
from headwater.sql.values import ANY, Column, Origins, Relation, Value, either
from headwater.sql.words import words

_PSEUDO_COLUMNS = words(
    "rownum rowid level sysdate systimestamp user current_user session_user current_role current_schema"
    " connect_by_isleaf ora_rowscn ctid oid xmin xmax tableoid default nextval currval _partitiontime"
    " _partitiondate _table_suffix _file_name _metadata input__file__name grouping__id localtime"
    " localtimestamp"
)


@dataclass
class Reading:
    """What one statement reads, beside what ends up in its columns."""

    session: Session
    query: "Callable[[exp.Expr, Scope], Relation]"
    """Reads a nested statement. Queries hold expressions, which hold queries."""
    tables: dict[str, Entry] = field(default_factory=dict)
    influences: Origins = field(default_factory=dict)
    mentions: Origins = field(default_factory=dict)


@dataclass
class Source:
    names: tuple[str, ...]
    """What it may be called, in lower case."""
    relation: Relation
    entry: Entry | None = None


@dataclass
class Scope:
    reading: Reading
    parent: "Scope | None" = None
    ctes: dict[str, Relation] = field(default_factory=dict)
    sources: list[Source] = field(default_factory=list)
    star: list[Column] = field(default_factory=list)
    """The known columns that `*` stands for."""
    shared: dict[str, Value] = field(default_factory=dict)
    """Columns that USING made one, and a lambda's parameters."""
    aliases: dict[str, Value] = field(default_factory=dict)
    """Output columns, where the clause being read may name them."""
    windows: dict[str, exp.Expr] = field(default_factory=dict)

    @property
    def dialect(self) -> str:
        return self.reading.session.dialect

    def child(self) -> "Scope":
        return Scope(self.reading, self)

    def add(self, source: Source) -> None:
        self.reading.session.pass_on(len(source.relation.columns))
        self.sources.append(source)
        self.star += source.relation.columns

    def struct(self, origins: Origins, members: dict[str, Value]) -> Value:
        pending = list(members.values())
        while pending:
            # Writing a member out costs about this many times what passing a column on does.
            self.reading.session.pass_on(20)
            pending += (pending.pop().members or {}).values()
        return Value(origins, "struct", members=members)

    def cte(self, name: str) -> Relation | None:
        scope: Scope | None = self
        while scope and name not in scope.ctes:
            scope = scope.parent
        return scope.ctes[name] if scope else None

    def source(self, name: str) -> Source | None:
        lowered = name.lower()
        found = next((source for source in self.sources if lowered in source.names), None)
        if found is None and "." in lowered:
            found = next((s for s in self.sources if any(lowered.endswith(f".{n}") for n in s.names)), None)
            return found if found and found.entry and self._is_table(name, found.entry) else None
        return found

    def _is_table(self, name: str, entry: Entry) -> bool:
        return (
            f".{name}".lower().endswith(f".{entry.name}".lower()) and self.known(name.split(".")[0]) is None
        )

    def everything(self) -> Relation:
        """What `*` stands for."""
        unknown = [source.relation for source in self.sources if source.relation.rest is not None]
        if not unknown:
            return Relation(list(self.star))
        placed = 0
        for source in self.sources:
            placed += len(source.relation.in_place)
            if source.relation.rest is not None:
                break
        return Relation(list(self.star), any_of(unknown), 0 if self.shared else placed)

    def known(self, name: str) -> Value | None:
        if value := self.shared.get(name.lower()):
            return value
        found = [value for source in self.sources if (value := source.relation.get(name))]
        return either(found) if found else None

    def guessed(self, name: str) -> Value | None:
        rest = any_of([source.relation for source in self.sources])
        return rest.named(name) if rest else None

    def column(self, parts: Sequence[str]) -> Value:
        """The value of a dotted name, which may start with a source and end with a path."""
        value, path = self._find(parts)
        if value is None:
            if parts[-1].lower() not in _PSEUDO_COLUMNS and not parts[-1].lower().startswith("metadata$"):
                self._report(parts)
            return Value()
        for step in path:
            value = value.member(step)
        return value

    def _find(self, parts: Sequence[str]) -> tuple[Value | None, Sequence[str]]:
        scopes: list[Scope] = [self]
        while scopes[-1].parent:
            scopes.append(scopes[-1].parent)
        name = parts[0]
        for scope in scopes if len(parts) > 1 else ():
            for length in range(min(len(parts) - 1, 3), 0, -1):
                if source := scope.source(".".join(parts[:length])):
                    return column_of(source.relation, parts[length]), parts[length + 1 :]
        # An unknown table may or may not hide a name from further out, so both are taken as read.
        found = []
        for scope in scopes:
            if value := scope.known(name) or scope.aliases.get(name.lower()) or scope._row(name):
                found.append(value)
                break
            if not found and name.lower() not in _PSEUDO_COLUMNS and (value := scope.guessed(name)):
                found.append(value)
        return either(found) if found else None, parts[1:]

    def _row(self, name: str) -> Value | None:
        source = self.source(name)
        if source is None or (source.relation.rest and source.entry and source.entry.name == name):
            return None
        return source.relation.row or source.relation.whole()

    def _report(self, parts: Sequence[str]) -> None:
        source = self.source(".".join(parts[:-1]))
        sources = [source] if source else self.sources
        names = [s.entry.name if s.entry else s.names[0] for s in sources if s.entry or s.names]
        self.reading.session.unknown_column(parts[-1] if source else ".".join(parts), names[:5])


def column_of(relation: Relation, name: str) -> Value | None:
    if value := relation.get(name):
        return value
    if relation.row is not None:
        return relation.row.member(name)
    return relation.rest.named(name) if relation.rest and name.lower() not in _PSEUDO_COLUMNS else None


def any_of(relations: Sequence[Relation]) -> Value | None:
    """What an unknown column of one of these relations is made from."""
    rests = [relation.rest for relation in relations if relation.rest is not None]
    if not rests:
        return None
    tables = {frozenset(o.table for o in rest.origins if o.field == ANY) for rest in rests} - {frozenset()}
    return either(rests).blurred() if len(tables) > 1 else either(rests)
