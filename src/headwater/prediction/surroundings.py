"""The graph at the level of datasets, read once and only as far as a question needs."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import chain

from msgspec import Struct
from sqlalchemy import and_, select

from headwater.lineage.documents import load_names
from headwater.lineage.fold.content import SAMPLED
from headwater.lineage.graph import Graph, Side
from headwater.lineage.tables import edges
from headwater.model.names import Name
from headwater.prediction.words import Shape, shape_of
from headwater.store.bulk import rows_where_in


class Flow(Struct, frozen=True, gc=False):
    source: Name
    target: Name
    job: Name
    is_stated: bool
    """Whether exact lineage names columns that the job reads there."""


class Surroundings:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._flows: dict[Side, dict[Name, list[Flow]]] = {"source": {}, "target": {}}
        self._shapes: dict[Name, Shape | None] = {}
        is_stated = and_(edges.c.origin != SAMPLED, edges.c.source_field.is_not(None)).label("is_stated")
        ends = (edges.c.source_id, edges.c.target_id, edges.c.job_id)
        self._query = select(*ends, is_stated).where(graph.current(edges)).distinct()

    def flows(self, side: Side, names: Collection[Name]) -> dict[Name, list[Flow]]:
        """Those that have each name as their `side`, in a fixed order."""
        known = self._flows[side]
        if missing := [name for name in names if name not in known]:
            found = defaultdict(list)
            for flow in self._load(side, missing):
                found[flow.source if side == "source" else flow.target].append(flow)
            known.update((name, found[name]) for name in missing)
        return {name: known[name] for name in names}

    def shapes(self, names: Iterable[Name]) -> dict[Name, Shape | None]:
        """Holds at least these names."""
        if missing := set(names).difference(self._shapes):
            schemas = self.graph.schemas(missing)
            for name in missing:
                self._shapes[name] = shape_of(schemas[name].fields) if name in schemas else None
        return self._shapes

    def _load(self, side: Side, names: list[Name]) -> list[Flow]:
        graph = self.graph
        rows = list(rows_where_in(graph.db, self._query, edges.c[f"{side}_id"], graph.ids_of(names)))
        if not graph.visibility.everything:
            rows = [row for row in rows if graph.visibility.sees_edge(*row[:3])]
        physical = load_names(graph.db, chain.from_iterable(row[:3] for row in rows))
        shown = {key: graph.identities.shown(name) for key, name in physical.items()}
        stated: dict[tuple[Name, Name, Name], bool] = defaultdict(bool)
        for source, target, job, is_stated in rows:
            stated[shown[source], shown[target], shown[job]] |= is_stated
        # A job that reads its own output adds nothing to where a break can go.
        return [Flow(*ends, is_stated) for ends, is_stated in sorted(stated.items()) if ends[0] != ends[1]]
