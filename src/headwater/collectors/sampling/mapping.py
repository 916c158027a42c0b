"""Pairs an output's records with its inputs', and says which fields make which."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from heapq import nlargest

from msgspec import Struct

from headwater.collectors.sampling.cells import Cell, cell_of
from headwater.collectors.sampling.evidence import FEWEST_PAIRS, Cells, Column, How
from headwater.collectors.sampling.fields import Sample
from headwater.collectors.sampling.numbers import Formulas
from headwater.collectors.sampling.scoring import Scored, counts_up, score
from headwater.collectors.sampling.texts import digest_in, digests_of
from headwater.model.errors import InvalidInput, did_you_mean

SHOWN_FROM = 0.3
_KEYS_TRIED = 4
_ROWS_TRIED = 40
_UNIQUE = 0.9

Table = dict[str, Cells]


class SampledEdge(Struct, frozen=True):
    input: str
    source: str
    target: str
    how: How
    confidence: float


class Paired(Struct, frozen=True):
    input: str
    records: int
    by: str | None
    """`input field=output field`, or `position`. None if no pairing explains anything."""


class Mapped(Struct):
    output: str
    records: int
    inputs: list[Paired]
    edges: list[SampledEdge]
    unexplained: list[str]
    """Output fields for which no input was found."""


@dataclass(frozen=True)
class _Pairing:
    partners: list[int | None]
    """For each of the output's records, the input's."""
    key: tuple[str, str] | None = None

    @property
    def rows(self) -> list[int]:
        return [row for row, partner in enumerate(self.partners) if partner is not None]

    def columns(self, number: int, table: Table, rows: Sequence[int]) -> list[Column]:
        partners = [self.partners[row] for row in rows]
        paired = [partner for partner in partners if partner is not None]
        independence = len(set(paired)) / len(paired)
        return [
            Column(number, path, [None if at is None else cells[at] for at in partners], independence)
            for path, cells in table.items()
        ]


def map_fields(
    output: tuple[str, Sample],
    inputs: Sequence[tuple[str, Sample]],
    keys: Sequence[str] = (),
    progress: Callable[[str], None] = lambda field: None,
) -> Mapped:
    """Each sample comes with its name. A key is `input field=output field`, or one name for both."""
    made, tables = _table(output[1]), [_table(sample) for _, sample in inputs]
    stated = [_stated(key, tables, made) for key in keys]
    pairings = {
        number: pairing for number, table in enumerate(tables) if (pairing := _pairing(table, made, stated))
    }
    rows = sorted({row for pairing in pairings.values() for row in pairing.rows})
    sources = [one for n, pairing in pairings.items() for one in pairing.columns(n, tables[n], rows)]
    edges = [
        SampledEdge(inputs[one.source.input][0], one.source.path, path, one.how, round(one.confidence, 2))
        for path, one in _scored(made, rows, sources, list(pairings.values()), progress)
        if one.confidence >= SHOWN_FROM
    ]
    paired = [
        Paired(name, len(found.rows), "=".join(found.key or ["position"]))
        if (found := pairings.get(number))
        else Paired(name, 0, None)
        for number, (name, _) in enumerate(inputs)
    ]
    explained = {edge.target for edge in edges}
    return Mapped(output[0], output[1].count, paired, edges, [path for path in made if path not in explained])


def _table(sample: Sample) -> Table:
    rows = range(sample.count)
    return {path: [cell_of(values.get(row, [])) for row in rows] for path, values in sample.values.items()}


def _stated(key: str, tables: list[Table], made: Table) -> tuple[str, str]:
    given, _, own = (part.strip() for part in key.partition("="))
    sides = (
        ("No input has", given, [path for table in tables for path in table]),
        ("The output has no", own or given, made),
    )
    for lacks, path, paths in sides:
        if path not in paths:
            hint = did_you_mean(path, paths) or " See the fields with `headwater sample fields`."
            raise InvalidInput(f"--key {key}: {lacks} field {path}.{hint}")
    return given, own or given


def _scored(
    made: Table,
    rows: list[int],
    sources: list[Column],
    pairings: list[_Pairing],
    progress: Callable[[str], None] = lambda field: None,
) -> Iterator[tuple[str, Scored]]:
    """Records that lack one input's partner would count against it, so each input also has a turn alone."""
    views = [rows, *(one.rows for one in pairings if len(one.rows) < len(rows))]
    formulas = Formulas(sources)
    for path, cells in made.items():
        progress(path)
        found: list[Scored] = []
        for view in map(set, views):
            if not any(one.how != "choice" for one in found):
                output = [cells[row] if row in view else None for row in rows]
                found = score(path, output, sources, formulas) or found
        yield from ((path, one) for one in found)


def _pairing(table: Table, made: Table, stated: list[tuple[str, str]]) -> _Pairing | None:
    """The fullest that explains a field. Two tables numbered from 1 share keys, and nothing else."""
    if key := next((key for key in stated if key[0] in table), None):
        pairing = _Pairing(_partners(_index(table[key[0]]), table[key[0]], made[key[1]]), key)
        return pairing if len(pairing.rows) >= FEWEST_PAIRS else None

    counters = {path for path, cells in made.items() if counts_up(cells)}

    def explains(pairing: _Pairing) -> bool:
        rows, (given, own) = pairing.rows[:_ROWS_TRIED], pairing.key or (None, None)
        if len(rows) < FEWEST_PAIRS:
            return False
        if own is not None and all(_is_distinctive(made[own][row]) for row in rows):
            return True
        sources = pairing.columns(0, {path: cells for path, cells in table.items() if path != given}, rows)
        others = {path: cells for path, cells in made.items() if path != own and path not in counters}
        return any(one.confidence >= SHOWN_FROM for _, one in _scored(others, rows, sources, []))

    size, own_size = (len(next(iter(side.values()), ())) for side in (table, made))
    # A reference to another table may fall in the range of this one's key, but reaches fewer of its records.
    tried = nlargest(_KEYS_TRIED, _by_keys(table, made), key=lambda one: len({*one.partners} - {None}))
    tried.append(_Pairing([row if row < size else None for row in range(own_size)]))
    return next((one for one in tried if explains(one)), None)


def _is_distinctive(cell: Cell | None) -> bool:
    return cell is not None and cell.number is None and len(cell.folded) >= 16


def _by_keys(table: Table, made: Table) -> Iterator[_Pairing]:
    """Each pairing once. Wide samples have a million, so only their hashes are kept."""
    seen: set[int] = set()
    for given, cells in table.items():
        index = _index(cells)
        if len(index) >= max(_UNIQUE * sum(cell is not None for cell in cells), FEWEST_PAIRS):
            for own, theirs in made.items():
                pairing = _Pairing(_partners(index, cells, theirs), (given, own))
                if pairing.rows and (mark := hash(tuple(pairing.partners))) not in seen:
                    seen.add(mark)
                    yield pairing


def _index(cells: Cells) -> dict[str | bytes, int]:
    """A value that several records have pairs none of them."""
    rows: dict[str | bytes, list[int]] = {}
    for row, cell in enumerate(cells):
        if cell:
            rows.setdefault(cell.meaning.strip().casefold(), []).append(row)
    return {value: found[0] for value, found in rows.items() if len(found) == 1}


def _partners(index: dict[str | bytes, int], cells: Cells, theirs: Cells) -> list[int | None]:
    found = [index.get(cell.meaning.strip().casefold()) if cell else None for cell in theirs]
    first = next(filter(None, theirs), None)
    if any(partner is not None for partner in found) or not first or not (digest := digest_in(first)):
        return found
    unique = ((row, cell) for row in index.values() if (cell := cells[row]))
    hashed = {one: row for row, cell in unique for one in digests_of(cell, len(digest))}
    return [hashed.get(digest_in(cell) or b"") if cell else None for cell in theirs]
