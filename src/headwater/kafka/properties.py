"""Client settings as people keep them: properties files for librdkafka's tools or for Java's."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from headwater.config.files import read_text
from headwater.model.errors import InvalidInput

_ENTRY = re.compile(r"([\w.-]++)\s*[=:]\s*(.*)", re.DOTALL)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "f": "\f"}
_JAAS_OPTION = re.compile(r"""\b(\w+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\s;]+))""")
_JAAS_NAMES = {
    "username": "sasl.username",
    "password": "sasl.password",
    "clientId": "sasl.oauthbearer.client.id",
    "clientSecret": "sasl.oauthbearer.client.secret",
    "scope": "sasl.oauthbearer.scope",
    "keyTab": "sasl.kerberos.keytab",
    "principal": "sasl.kerberos.principal",
}
_RENAMED = {
    "sasl.mechanisms": "sasl.mechanism",
    "metadata.broker.list": "bootstrap.servers",
    "ssl.truststore.certificates": "ssl.ca.pem",
    "ssl.keystore.certificate.chain": "ssl.certificate.pem",
    "ssl.keystore.key": "ssl.key.pem",
    "sasl.oauthbearer.client.credentials.client.id": "sasl.oauthbearer.client.id",
    "sasl.oauthbearer.client.credentials.client.secret": "sasl.oauthbearer.client.secret",
}
# An application's file holds these too; they say nothing about reaching the cluster.
_IRRELEVANT = re.compile(
    r"(key|value)\.(de)?serializer|schema\.registry\.|basic\.auth\.|ssl\.(trust|key)store\.type"
    r"|ssl\.truststore\.password|ssl\.(enabled\.)?protocol|sasl\.login\.|client\.dns\.lookup|group\.id"
    r"|default\.api\.timeout\.ms|max\.poll\.records|interceptor\.classes"
)


def read_properties(path: Path) -> dict[str, str]:
    settings = {}
    for number, line in _logical_lines(read_text(path, max_megabytes=1)):
        if not (entry := _ENTRY.fullmatch(line)):
            raise InvalidInput(f"{path}:{number}: this is not a setting. Write it as key=value.")
        # Java writes a character past 16 bits as two escapes.
        halves = _ESCAPE.sub(_unescaped, entry[2].rstrip()).encode("utf-16", "surrogatepass")
        settings[entry[1]] = halves.decode("utf-16", "replace")
    return settings


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    pieces: list[str] = []
    for number, line in enumerate([*map(str.strip, re.split(r"\r\n|\r|\n", text)), ""], 1):
        if not pieces and (not line or line[0] in "#!"):
            continue
        if (len(line) - len(line.rstrip("\\"))) % 2:
            pieces.append(line[:-1])
        else:
            yield number - len(pieces), "".join([*pieces, line])
            pieces = []


def _unescaped(match: re.Match[str]) -> str:
    return chr(int(match[1][1:], 16)) if len(match[1]) > 1 else _ESCAPED.get(match[1], match[1])


def for_librdkafka(given: Mapping[str, str]) -> dict[str, str]:
    """Respells Java's security settings. librdkafka's own pass through."""
    settings = {_RENAMED.get(key, key): value for key, value in given.items() if not _IRRELEVANT.match(key)}
    for name, quoted, *plain in _JAAS_OPTION.findall(settings.pop("sasl.jaas.config", "")):
        if name in _JAAS_NAMES:
            settings.setdefault(_JAAS_NAMES[name], re.sub(r"\\(.)", r"\1", quoted) or "".join(plain))
    if "sasl.oauthbearer.token.endpoint.url" in settings:
        settings.setdefault("sasl.oauthbearer.method", "oidc")
    if settings.get("ssl.endpoint.identification.algorithm") == "":
        settings["ssl.endpoint.identification.algorithm"] = "none"
    if truststore := settings.pop("ssl.truststore.location", None):
        if given.get("ssl.truststore.type", "").upper() != "PEM":
            raise InvalidInput(
                "ssl.truststore.location names a Java key store, which this client cannot read. "
                "Export it with `keytool -list -rfc`, and give that file as ssl.ca.location."
            )
        settings.setdefault("ssl.ca.location", truststore)
    if given.get("ssl.keystore.type", "").upper() == "PEM" and "ssl.keystore.location" in settings:
        keystore = settings.pop("ssl.keystore.location")
        settings |= {"ssl.key.location": keystore, "ssl.certificate.location": keystore}
    return settings
