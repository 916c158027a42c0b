"""What to do at one site."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from headwater.config.privacy import DatasetRule
from headwater.model.errors import InvalidInput, did_you_mean
from headwater.model.names import Name
from headwater.model.text import counted
from headwater.model.time import parse_instant
from headwater.privacy.plan.exposure import personal_paths
from headwater.privacy.plan.holders import Holder
from headwater.privacy.plan.model import Action, Choices, Doubt, Key, Target
from headwater.privacy.plan.rules import fits, owner_of, rules_for
from headwater.privacy.plan.search import Search
from headwater.privacy.plan.sites import Site

NO_CONNECTION = "No connection serves it. Add one under privacy.connections, or have its owner erase by hand."


@dataclass
class Deciding:
    search: Search
    choices: Choices
    proven: Collection[str] = ()
    """Targets whose keys found rows, or were reproduced, in an earlier round."""
    doubts: set[Doubt] = field(default_factory=set)
    """Those that bear on rows that were found."""

    def __post_init__(self) -> None:
        self.holders, self.graph = self.search.holders, self.search.holders.flows.graph
        self._personal = personal_paths(self.holders)

    def rule_for(self, dataset: Name) -> DatasetRule | None:
        names, now = self.graph.identities.all_names(dataset), self.search.call.now()
        for pattern, reason in self.choices.hold.items():
            if fits(pattern, *names):
                return DatasetRule(pattern, "keep", reason=reason)
        rules = rules_for(self.search.call.settings.privacy.rules, self.graph, dataset)
        return next((r for r in rules if r.action and not (r.until and parse_instant(r.until) <= now)), None)

    def target(self, site: Site, keyless: str | None = None) -> Target:
        rule, source = self.rule_for(site.dataset), self.search.sources.get(site)
        keys = [holder for holder in source.holders if self.search.is_key(holder)] if source else []
        usable = [holder for holder in keys if holder.kind in self.search.resolvable]
        target = Target(
            self.graph.identities.dataset(site.dataset).id,
            *(site.physical.namespace, site.physical.name, "delete"),
            connection=site.place.connection if site.place else None,
            location=site.place.location if site.place else None,
            keys=tuple(map(_key_of, usable if site.is_readable else keys)),
            owner=owner_of(self.holders.flows, site.dataset),
            retired=not site.is_active,
            is_alias=site.is_active and site.physical != site.dataset,
            unreachable=site.unreachable,
        )
        if source and site.is_readable and usable:
            target.rows = sum(sighting.rows for sighting in self.search.matched(source, usable))
        target.action, target.reason = self._action(site, target, rule, keyless, keys, usable)
        target.until = rule.until if rule and target.action == "keep" else None
        if target.action == "anonymise":
            target.columns = self.columns_to_blank(site, rule.columns if rule else ())
        if target.action in ("delete", "anonymise", "truncate"):
            self._doubt(site, target, usable)
        return target

    def _action(
        self,
        site: Site,
        target: Target,
        rule: DatasetRule | None,
        keyless: str | None,
        keys: Sequence[Holder],
        usable: Sequence[Holder],
    ) -> tuple[Action, str | None]:
        kind, stated = site.description.kind if site.description else "table", rule.action if rule else None
        if rule and rule.action in ("keep", "manual"):
            return rule.action, rule.reason or "A rule leaves it to its owner."
        if rule and rule.action == "recompute" and (rule.via or site.place):
            return "recompute", rule.reason
        if site.unsupported or (site.place is None and not site.unreachable):
            return "manual", site.unsupported or NO_CONNECTION
        if kind == "view":
            return "check", "It is a view, which shows what its tables hold."
        if kind == "snapshot":
            return "recompute", "It is a stored query, and is refreshed."
        if problem := keyless or self._blind_spot(site, target, keys, usable):
            return "manual", problem
        if any(fits(topic, site.physical) for topic in self.choices.truncate) and kind != "table":
            return "truncate", "Every record up to the person's last goes, other people's too."
        if kind == "log":
            return "expire", "Records go only when the topic's retention ends, unless it is truncated."
        if kind == "compacted":
            return "delete", "With tombstones. The records go when the topic is compacted."
        if all(holder.is_mention for holder in usable or keys):
            return "delete", "Only mentions of the person are emptied."
        return ("anonymise" if stated == "anonymise" else "delete"), rule.reason if rule else None

    def _blind_spot(
        self, site: Site, target: Target, keys: Sequence[Holder], usable: Sequence[Holder]
    ) -> str | None:
        """Why finding no rows here would prove nothing."""
        if not site.is_readable:
            return None
        if not keys:
            expected = ", ".join(
                h.field for h in self.holders.of[site.dataset].values() if self.search.is_key(h)
            )
            return f"Lineage says that it has {expected or 'a key'}, and the store shows no such column."
        if not usable:
            return f"It is keyed by {keys[0].kind}, which could only be looked up where nothing can be read."
        is_proven = target.rows or target.label in self.proven
        if is_proven or any(self.search.is_reproducible(site, holder) for holder in usable):
            return None
        return f"Its {usable[0].field} is {usable[0].why}, in a way that cannot be reproduced."

    def columns_to_blank(self, site: Site, named: Sequence[str]) -> tuple[str, ...]:
        has = site.description.has if site.description else lambda path: True
        # An older incarnation may lack a column, but a misspelt one must not pass for erased.
        if site.is_active and (missing := next((path for path in named if not has(path)), None)):
            hint = did_you_mean(missing, (site.description and site.description.fields) or ())
            raise InvalidInput(f"A rule anonymises {missing}, which {site.physical.name} lacks.{hint}")
        mentions = {h.field.lower() for h in self.holders.of[site.dataset].values() if h.is_mention}
        own = [path for path in self._personal.get(site.dataset, ()) if path.lower() not in mentions]
        spelt = {h.field.lower(): h.field for h in self.holders.of[site.dataset].values()}
        return tuple(spelt.get(path.lower(), path) for path in named or own if has(path))

    def _doubt(self, site: Site, target: Target, usable: Sequence[Holder]) -> None:
        """A doubt is put to the officer only where rows hang on it. Until then, its column is not used."""
        source, name = self.search.sources[site], site.physical.name
        sure = [holder for holder in usable if all(d.id in self.choices.confirm for d in holder.doubts)]
        settled = set(self.search.matched(source, sure))
        hanging = [h for h in usable if h not in sure and self._adds_rows(site, h, settled)]
        raised = {doubt for holder in hanging for doubt in holder.doubts}
        own = self.search.matched(source, [holder for holder in usable if not holder.is_mention])
        if strangers := self.search.names_strangers(own):
            raised.add(
                Doubt(
                    name,
                    f"Somebody else is also named in {counted(strangers, 'row')} of {name}. Erase that too?",
                )
            )
        is_merged = self.holders.sites.is_merged_automatically(site) and name not in self.choices.confirm
        if is_merged and target.rows:
            raised.add(
                Doubt(name, f"Only a producer's symlink says that {name} is {site.dataset.name}. Is it?")
            )
        if name in self.choices.reject:
            target.action, target.reason = "manual", "The privacy officer rejected the plan for it."
        elif site.is_readable and not raised and (not sure or is_merged):
            target.action, target.reason = "check", "Nobody has confirmed its key, and no row matches."
        else:
            target.keys = tuple(map(_key_of, [*sure, *hanging])) if site.is_readable else target.keys
            target.doubts = tuple(sorted({doubt.id for doubt in raised} - set(self.choices.confirm)))
            self.doubts |= raised

    def _adds_rows(self, site: Site, holder: Holder, settled: Collection[object]) -> bool:
        return any(one not in settled for one in self.search.matched(self.search.sources[site], [holder]))


def _key_of(holder: Holder) -> Key:
    return Key(
        holder.field,
        holder.kind,
        holder.why,
        holder.is_mention,
        holder.is_plain,
        holder.is_hashed,
        holder.is_foreign_key,
    )
