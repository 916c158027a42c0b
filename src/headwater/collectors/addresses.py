"""What a database's address says of where its tables are. Nothing else in it is kept."""

import re
from typing import NamedTuple

DATABASES = {
    "postgres": ("postgres", 5432),
    "postgresql": ("postgres", 5432),
    "mysql": ("mysql", 3306),
    "mariadb": ("mysql", 3306),
    "sqlserver": ("mssql", 1433),
    "oracle": ("oracle", 1521),
    "db2": ("db2", 50000),
    "mongodb": ("mongodb", 27017),
}
_URL = re.compile(
    r"(?:jdbc:)?(\w++)[\w:+]*?:@?//([\w.-]+(?:\\\w+)?|\[[\da-fA-F:]+\])(?::(\d+))?"
    r"(?=$|[/,;?])[^/;?]*(?:/([\w$-]++)(?!=))?"
)
_NAMED_DATABASE = re.compile(r";database(?:Name)?=([\w$-]+)", re.IGNORECASE)
_SCHEMAS = re.compile(r"[?&;:]currentSchema=([\w,]+)")
_ORACLE_LOGIN = re.compile(r"^jdbc:oracle:\w+:.*@(?://)?([\w.-]+:\d+)[:/]?")


class Database(NamedTuple):
    namespace: str | None = None
    name: str | None = None
    schemas: tuple[str, ...] = ()


def database_at(url: str) -> Database:
    """A password may hold any character, so all before the last @ is dropped."""
    head, separator, rest = _ORACLE_LOGIN.sub(r"oracle://\1/", url).partition("//")
    address = re.split(r"[;?](?=[\w.]+=)", rest, maxsplit=1)[0]
    if not (match := _URL.match(head + separator + address.rpartition("@")[2])):
        return Database()
    platform, port = DATABASES.get(match[1].lower(), (match[1].lower(), None))
    place = ":".join(str(part) for part in (match[2].lower(), match[3] or port) if part)
    named, listed = _NAMED_DATABASE.search(url), _SCHEMAS.search(url)
    schemas = tuple(filter(None, listed[1].lower().split(","))) if listed else ()
    return Database(f"{platform}://{place}", named[1] if named else match[4], schemas)
