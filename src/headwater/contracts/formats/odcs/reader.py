"""A valid ODCS 3 document as a contract."""

from collections.abc import Callable
from typing import Any, get_args

from headwater.contracts.formats import quantities
from headwater.contracts.formats.cursor import At
from headwater.contracts.formats.odcs import servers
from headwater.contracts.formats.odcs.context import Context
from headwater.contracts.formats.odcs.datasets import read_dataset
from headwater.contracts.formats.odcs.validation import near_miss
from headwater.contracts.model import (
    DEFAULT_DEPRECATION_PERIOD,
    Access,
    ChangePolicy,
    Consumer,
    Contract,
    Criticality,
    Dataset,
    Promises,
    Source,
    version_numbers,
)
from headwater.model.time import DAY
from headwater.schemas.compatibility import Level

KEYS = (
    *("compatibility", "consumers", "environment", "steward", "producerPrincipal", "gatePrincipal"),
    *("regions", "access", "volume", "criticality", "changePolicy"),
)
# Each service level with its reader, and with which of several statements is the firmest.
_LEVELS: dict[str, tuple[Callable[[str], Any], Callable[..., Any]]] = {
    "latency": (quantities.duration, min),
    "freshness": (quantities.duration, min),
    "availability": (quantities.percentage, max),
    "throughput": (quantities.rate, max),
    "retention": (quantities.retention, min),
}
_ABBREVIATIONS = {"ly": "latency", "av": "availability", "th": "throughput", "re": "retention"}


def read_contract(root: At, source: Source, context: Context) -> Contract:
    extra, server = context.extension(root, KEYS), servers.main_server(root)
    root["version"].parsed(version_numbers)
    spots = {key: root[key] for key in ("id", "version", "domain", "status")} | {"owner": root["team"]}
    spots |= {key: extra[key] for key in KEYS} | {"promises": root["slaProperties"]}
    context.spots |= {(None, key): at for key, at in spots.items() if at}
    levels = _service_levels(root, context)
    return Contract(
        id=root["id"].identity(),
        version=root["version"].word(),
        datasets=_datasets(root, server, context),
        name=root["name"].text(),
        description=root["description"]["purpose"].text(),
        status=(root["status"].text() or "active").lower(),
        environment=extra["environment"].text() or servers.environment_of(server),
        domain=root["domain"].text(),
        product=root["dataProduct"].text(),
        owner=owner_of(root["team"]),
        steward=extra["steward"].text() or _member_with(root["team"], "steward"),
        producer_principal=extra["producerPrincipal"].text(),
        gate_principal=extra["gatePrincipal"].text(),
        consumers=tuple(_consumer(each, context) for each in extra["consumers"]),
        compatibility=extra["compatibility"].parsed(Level.named),
        retention=levels.pop("retention", None),
        promises=Promises(**levels),
        regions=extra["regions"].words(),
        access=_access(extra["access"], root["roles"]),
        volume=extra["volume"].parsed(lambda text: quantities.rate(text, DAY)),
        criticality=extra["criticality"].choice(get_args(Criticality)),
        change_policy=_change_policy(extra["changePolicy"]),
        tags=root["tags"].words(),
        source=source,
    )


def owner_of(team: At) -> str | None:
    return (team["name"].text() if isinstance(team.value, dict) else None) or _member_with(team, "owner")


def _member_with(team: At, role: str) -> str | None:
    for member in team["members"] if isinstance(team.value, dict) else team:
        if role in (member["role"].text() or "").lower() and not member["dateOut"]:
            return member["username"].text()
    return None


def _datasets(root: At, server: At, context: Context) -> tuple[Dataset, ...]:
    found: dict[str, Dataset] = {}
    for at in root["schema"]:
        dataset = read_dataset(at, server, context)
        if found.setdefault(dataset.name, dataset) is not dataset:
            raise at.error(f"another schema object is already called {dataset.name}. Rename one.")
    return tuple(found.values())


def _service_levels(root: At, context: Context) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for at in root["slaProperties"]:
        spelled = at["property"].word().lower()
        name = _ABBREVIATIONS.get(spelled, spelled)
        if name not in _LEVELS:
            if hint := near_miss(name, tuple(_LEVELS)):
                context.ignore(at, f"The service level {spelled} is not read.", hint.strip())
            continue
        parse, firmest = _LEVELS[name]
        stated = At(
            at.document, (*at.steps, name), f"{at.need('value').value} {at['unit'].text() or ''}".strip()
        )
        context.spots[None, name] = at
        if (value := stated.parsed(parse)) is not None:
            found[name] = firmest(value, found.get(name, value))
    return found


def _consumer(at: At, context: Context) -> Consumer:
    if isinstance(at.value, str):
        consumer = Consumer(at.word())
    else:
        at.only("name", "team", "group", "principal", "dataset", "fields")
        said = {key: at[key].text() for key in ("team", "group", "principal", "dataset")}
        consumer = Consumer(
            at.need("name").word(), fields=at["fields"].words() if at["fields"] else None, **said
        )
    context.spots.setdefault((None, f"consumer:{consumer.name}"), at)
    return consumer


def _access(at: At, roles: At) -> Access:
    at.only("approval", "readers", "expiresAfter")
    return Access(
        "automatic" if at["approval"].choice(("owner", "automatic")) == "automatic" else "owner",
        at["readers"].words(),
        tuple(role["role"].word() for role in roles),
        at["expiresAfter"].parsed(quantities.duration),
    )


def _change_policy(at: At) -> ChangePolicy:
    at.only("deprecationPeriod", "migration", "approvers")
    period = at["deprecationPeriod"].parsed(quantities.duration)
    return ChangePolicy(
        DEFAULT_DEPRECATION_PERIOD if period is None else period,
        at["migration"].text(),
        at["approvers"].words(),
    )
