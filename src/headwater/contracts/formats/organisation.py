"""Domains, teams, glossary terms and ODPS data products."""

from headwater.contracts.formats.cursor import At
from headwater.contracts.formats.odcs.reader import owner_of
from headwater.contracts.model import Domain, GlossaryTerm, Product, Team

_PRODUCT_KEYS = (
    *("apiVersion", "kind", "id", "name", "version", "status", "type", "domain", "tenant", "description"),
    *("inputPorts", "outputPorts", "managementPorts", "support", "team", "tags", "productCreatedTs"),
    *("customProperties", "authoritativeDefinitions", "context", "synonyms", "deprecated"),
)


def read_organisation(root: At) -> list[tuple[Domain | Team | GlossaryTerm, At]]:
    root.only("kind", "domains", "teams", "glossary")
    readers = {"domains": _domain, "teams": _team, "glossary": _term}
    return [(read(at), at) for key, read in readers.items() for at in root[key]]  # type: ignore[misc]


def _domain(at: At) -> Domain:
    at.only("name", "owner", "description")
    return Domain(at.need("name").identity(), at["owner"].text(), at["description"].text())


def _team(at: At) -> Team:
    at.only("name", "description", "members", "notify")
    return Team(
        at.need("name").identity(), at["description"].text(), at["members"].words(), at["notify"].words()
    )


def _term(at: At) -> GlossaryTerm:
    at.only("name", "definition", "domain", "synonyms")
    name, definition = at.need("name").identity(), at.need("definition").word()
    return GlossaryTerm(name, definition, at["domain"].text(), at["synonyms"].words())


def read_product(root: At) -> Product:
    root.only(*_PRODUCT_KEYS)
    return Product(
        root.need("id").identity(),
        root["name"].text(),
        root["description"]["purpose"].text(),
        root["domain"].text(),
        owner_of(root["team"]),
        _contracts(root["inputPorts"]),
        _contracts(root["outputPorts"]),
    )


def _contracts(ports: At) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (port["contractId"].text() for port in ports))))
