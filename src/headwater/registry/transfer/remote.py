"""Another registry, over the Confluent protocol. Its address is configured, or typed in a command."""

import ssl
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
import msgspec

from headwater.access.retries import patiently
from headwater.config.registry import RegistrySettings, RemoteRegistry
from headwater.model.errors import HeadwaterError, InvalidInput, Unavailable, did_you_mean
from headwater.registry.records import Config, Metadata, Mode, Record, Reference, RuleSet, Version
from headwater.registry.subjects import EVERY_CONTEXT, GLOBAL, TOP_LEVEL, Subject
from headwater.registry.transfer.snapshot import Snapshot
from headwater.schemas.base import Format

T = TypeVar("T")
_PAGE = 500
_PARALLEL = 8


class Refused(HeadwaterError):
    """The registry answered with one of the protocol's errors."""

    def __init__(self, message: str, answered: int, code: object = None) -> None:
        super().__init__(message)
        self.code = code
        self.answered = answered


class _Listed(Record, frozen=True):
    """A version as any release gives it."""

    subject: str
    version: int
    id: int
    schema: str
    schema_type: Format | None = None
    guid: str | None = None
    references: tuple[Reference, ...] | None = None
    metadata: Metadata | None = None
    rule_set: RuleSet | None = None
    aliases: tuple[str, ...] | None = None


class _Details(Record, frozen=True):
    mode: str | None = None
    max_id: int | None = None


class Remote:
    def __init__(self, http: httpx.Client) -> None:
        self._http = http
        self.place = str(http.base_url.copy_with(userinfo=b"", query=None)).rstrip("/")

    @classmethod
    def configured(cls, remote: RemoteRegistry) -> "Remote":
        auth = (remote.user or "", remote.password.reveal()) if remote.password else None
        headers = {"Authorization": f"Bearer {remote.token.reveal()}"} if remote.token else {}
        try:
            trusted = ssl.create_default_context(cafile=remote.ca_file) if remote.ca_file else True
        except OSError:
            raise InvalidInput(
                f"{remote.ca_file} is not a readable PEM certificate. Check ca_file."
            ) from None
        return cls._at(remote.url, auth=auth, headers=headers, verify=trusted)

    @classmethod
    def typed(cls, settings: RegistrySettings, text: str) -> "Remote":
        """A URL, or the name of a configured registry."""
        if text in settings.remotes:
            return cls.configured(settings.remotes[text])
        if not text.startswith(("http://", "https://")):
            raise InvalidInput(
                f"{text.rpartition('@')[2]} is neither a URL nor a name under registry.remotes."
                f"{did_you_mean(text, settings.remotes)} Write it like http://registry.example.com:8081."
            )
        return cls._at(text)

    @classmethod
    def _at(cls, url: str, **options: Any) -> "Remote":
        try:
            return cls(httpx.Client(base_url=url, timeout=httpx.Timeout(60, connect=5), **options))
        except (httpx.InvalidURL, UnicodeError):
            raise InvalidInput("The registry's URL or credentials are malformed. Check both.") from None

    def close(self) -> None:
        self._http.close()

    def snapshot(self) -> Snapshot:
        subjects = self._get("/subjects", list[str], deleted=True, subjectPrefix=EVERY_CONTEXT)
        # Registries without contexts take the wildcard literally.
        subjects = subjects or self._get("/subjects", list[str], deleted=True)
        listed = self._listed()
        with ThreadPoolExecutor(_PARALLEL) as pool:
            versions = [
                v for each in pool.map(lambda name: self._versions(name, listed), subjects) for v in each
            ]
            highest = {Subject.parse(v.subject).context: v.id for v in sorted(versions, key=lambda v: v.id)}
            scopes = {str(TOP_LEVEL), *(str(Subject(context, "")) for context in highest), *subjects}
            scopes |= {alias for each in listed.values() for alias in each.aliases or ()}
            configs = dict(zip(sorted(scopes), pool.map(self.config_of, sorted(scopes)), strict=True))
            modes = dict(zip(subjects, pool.map(self.mode_of, subjects), strict=True))
        # It is always reported, so only a level other than the default shows that it was set.
        if (widest := self.config_of(str(GLOBAL))) != Config("BACKWARD"):
            configs[str(GLOBAL)] = widest
        return Snapshot(
            versions,
            {name: config for name, config in configs.items() if config},
            {name: mode for name, mode in modes.items() if mode},
            {context: self._last_id(context, id) for context, id in highest.items()},
        )

    def config_of(self, scope: str) -> Config | None:
        return self._optional(path_of("config", scope), Config)

    def mode_of(self, subject: str) -> Mode | None:
        details = self._optional(path_of("mode", subject), _Details)
        known: dict[str | None, Mode] = {"READWRITE": "READWRITE", "READONLY": "READONLY", "IMPORT": "IMPORT"}
        return known.get(details.mode) if details else None

    def send(self, method: str, path: str, body: object = None, **flags: Any) -> bytes:
        content = None if body is None else msgspec.json.encode(body)
        headers = {"Content-Type": "application/vnd.schemaregistry.v1+json"} if content else {}
        try:
            request = self._http.build_request(method, path, params=flags, content=content, headers=headers)
            reply = patiently(lambda: self._http.send(request))
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            message = (
                f"No answer from {self.place} ({type(error).__name__}). Check the address, then run again."
            )
            raise Unavailable(message) from None
        if reply.is_success:
            return reply.content
        if reply.status_code in (429, 502, 503, 504):
            # Not a `Refused`, which an export would report as the fault of one version and pass over.
            raise Unavailable(f"{self.place} is busy or down ({reply.status_code}). Run again later.")
        if reply.status_code in (401, 403):
            raise HeadwaterError(
                f"{self.place} refused the credentials for {method} {path} ({reply.status_code}). "
                "Give it a user and password, or a token, under registry.remotes."
            )
        try:
            said = msgspec.json.decode(reply.content)
            cause, code = str(said["message"])[:500], said.get("error_code")
        except (msgspec.DecodeError, KeyError, TypeError):
            cause, code = "Check that the address is a schema registry's.", None
        raise Refused(
            f"{self.place} answered {reply.status_code} to {method} {path}. {cause}", reply.status_code, code
        )

    def _get(self, path: str, kind: type[T], **flags: Any) -> T:
        try:
            return msgspec.json.decode(self.send("GET", path, **flags), type=kind)
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            message = (
                f"{self.place} answered GET {path}, but not as a schema registry does. Check the address."
            )
            raise HeadwaterError(message) from None

    def _optional(self, path: str, kind: type[T], **flags: Any) -> T | None:
        try:
            return self._get(path, kind, **flags)
        except Refused as error:
            if error.answered in (404, 405, 422):
                return None
            raise

    def _listed(self) -> dict[tuple[str, int], _Listed]:
        """Saves a request for each version. Pages can shift meanwhile, so it is not trusted to be whole."""
        listed: dict[tuple[str, int], _Listed] = {}
        flags = {"deleted": True, "aliases": True, "subjectPrefix": EVERY_CONTEXT, "limit": _PAGE}
        while True:
            before = len(listed)
            page = self._optional("/schemas", list[_Listed], offset=before, **flags) or ()
            listed |= {(each.subject, each.version): each for each in page}
            if len(listed) == before:
                return listed

    def _versions(self, subject: str, listed: dict[tuple[str, int], _Listed]) -> list[Version]:
        path = path_of("subjects", subject, "versions")
        # In this order, a version registered between the two questions is not taken for a deleted one.
        every = self._optional(path, list[int], deleted=True) or ()
        live = set(self._optional(path, list[int]) or ())
        found = (
            listed.get((subject, n)) or self._optional(f"{path}/{n}", _Listed, deleted=True) for n in every
        )
        return [
            Version(
                each.schema_type or "AVRO",
                each.schema,
                each.references or (),
                each.metadata,
                each.rule_set,
                subject=subject,
                version=each.version,
                id=each.id,
                guid=each.guid or "",
                ts=0,
                deleted=each.version not in live,
            )
            for each in found
            # A subject that is also an alias answers for its target.
            if each and each.subject == subject
        ]

    def _last_id(self, context: str, highest: int) -> int:
        details = self._optional(
            f"/schemas/ids/{highest}", _Details, subject=str(Subject(context, "")), fetchMaxId=True
        )
        return max(highest, (details and details.max_id) or 0)


def path_of(*segments: object) -> str:
    # Dots are encoded too, or a subject called `..` would be read as a step up the path.
    parts = (quote(str(part), safe="") for part in segments if part != "")
    return "".join(f"/{part if part.strip('.') else part.replace('.', '%2E')}" for part in parts)
