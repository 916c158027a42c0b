"""From a schema's text and its references to compiled files.

protoc gets one file at a time, with its imports already compiled and under names of our making,
so no path that a user wrote is ever looked up on disk.
"""

import base64
import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache

from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import DecodeError

from headwater.model.errors import did_you_mean
from headwater.schemas.base import MAX_SCHEMA_DEPTH, InvalidSchema
from headwater.schemas.protobuf import builtin, protoc, source
from headwater.schemas.protobuf.descriptors import File, walk_messages
from headwater.schemas.protobuf.printer import Printer

_OWN_NAME = "default"
_BASE64 = re.compile(r"(?!//)[A-Za-z0-9+/\r\n]++=*+")
_SHADOWED = re.compile(r'"\(?([\w.]+)\)?[\w.]*" is resolved to')
_UNDEFINED = re.compile(r'"\(?\.?([\w.]+)\)?[\w.]*" (?:is not defined|unknown|seems to be defined)')
_MAX_REPAIRS = 4


def load(text: str, references: Mapping[str, str]) -> File:
    if not text.strip():
        raise InvalidSchema("The schema is empty. Send .proto text or a base64 FileDescriptorProto.")
    return _Loader(references).load(_OWN_NAME, text)


def imports_needed(text: str) -> list[str]:
    """The import paths in a schema that are not built in, for a caller who gathers its references."""
    return [path for path in _imports(_read(text)) if path not in builtin.paths()]


class _Loader:
    def __init__(self, references: Mapping[str, str]) -> None:
        self._references = references
        self._loaded: dict[str, File] = {}
        self._open: list[str] = []

    def load(self, name: str, text: str) -> File:
        content = _read(text)
        repairs = 0
        while True:
            imported = _closure(self._import(path, content) for path in _imports(content))
            try:
                return _compile(name, content, imported)
            except protoc.Rejected as rejected:
                repaired = self._repair(content, rejected.diagnostics) if isinstance(content, str) else None
                if not repaired or repairs == _MAX_REPAIRS:
                    raise _explain(rejected.diagnostics[0], imported) from None
                content, repairs = repaired, repairs + 1

    def _import(self, path: str, importer: str | FileDescriptorProto) -> File:
        # The compiler's own files must be the ones it was built with.
        is_overridden = path in self._references and not path.startswith("google/protobuf/")
        if path in builtin.paths() and not is_overridden:
            return _builtin(path)
        if path not in self._references:
            raise _missing_import(path, importer, [*self._references, *builtin.paths()])
        if path in self._open:
            raise InvalidSchema(f"The imports form a cycle through {path}. Remove one of them.")
        if len(self._open) >= MAX_SCHEMA_DEPTH:
            raise InvalidSchema(f"The imports are more than {MAX_SCHEMA_DEPTH} levels deep. Flatten them.")
        if path not in self._loaded:
            self._open.append(path)
            try:
                self._loaded[path] = self.load(path, self._references[path])
            except InvalidSchema as error:
                is_placed = str(error).startswith("In the import ")
                raise (error if is_placed else InvalidSchema(f"In the import {path}: {error}")) from None
            finally:
                self._open.pop()
        return self._loaded[path]

    def _repair(self, code: str, diagnostics: Sequence[protoc.Diagnostic]) -> str | None:
        """Confluent looks names up more freely than protoc, and its registries hold text that needs it."""
        report = "\n".join(each.message for each in diagnostics)
        if shadowed := set(_SHADOWED.findall(report)):
            return source.make_absolute(code, shadowed)
        undefined = set(_UNDEFINED.findall(report))
        candidates = list(self._loaded.values())
        if any(name.startswith(("google.", "confluent.")) for name in undefined):
            candidates += map(_builtin, builtin.paths())
        present = source.imports(code)
        missing = [
            file.proto.name
            for file in candidates
            if file.proto.name not in present and _defines_any(file, undefined)
        ]
        return source.add_imports(code, missing) if missing else None


@cache
def _builtin(path: str) -> File:
    return _Loader({}).load(path, builtin.paths()[path].read_text(encoding="utf-8"))


def _read(text: str) -> str | FileDescriptorProto:
    text = text.removeprefix("\ufeff")
    if not _BASE64.fullmatch(text.strip()):
        return source.without_comments(text)
    try:
        proto = FileDescriptorProto.FromString(base64.b64decode(text.strip() + "=="))
    except (ValueError, DecodeError):
        proto = FileDescriptorProto()
    paths = (proto.name, *proto.dependency, *proto.option_dependency)
    if not proto.ListFields() or not all(isinstance(path, str) for path in paths):
        raise InvalidSchema("The schema is neither .proto text nor a base64 FileDescriptorProto. Send one.")
    return proto


def _imports(content: str | FileDescriptorProto) -> list[str]:
    if isinstance(content, str):
        return list(source.imports(content))
    return [*content.dependency, *content.option_dependency]


def _closure(direct: Iterable[File]) -> tuple[File, ...]:
    return tuple({each.proto.name: each for file in direct for each in (*file.imported, file)}.values())


def _defines_any(file: File, names: set[str]) -> bool:
    extensions = [f"{file.proto.package}.{field.name}" for field in file.proto.extension]
    defined = (*file.messages, *file.enums, *extensions)
    return any(each.split(".", n)[-1] in names for each in defined for n in range(each.count(".") + 1))


def _compile(name: str, content: str | FileDescriptorProto, imported: tuple[File, ...]) -> File:
    if not isinstance(content, str):
        # What gets stored is the printed text, so a descriptor counts only if that compiles too.
        content = Printer(File(_link(_disguised(content, protoc.MAIN), imported), imported)).text()
    is_shared = name != _OWN_NAME and len(content) < 200_000
    return (_compile_shared if is_shared else _compile_text)(name, content, imported)


def _compile_text(name: str, code: str, imported: tuple[File, ...]) -> File:
    proto = _link(source.rename_imports(source.mark_map_entries(code), _alias), imported)
    if "map_entry" in code:
        proto = _with_map_entries(proto, imported)
    proto.name = name
    return File(proto, imported)


_compile_shared = lru_cache(maxsize=256)(_compile_text)


def _link(content: str | FileDescriptorProto, imported: Sequence[File]) -> FileDescriptorProto:
    try:
        proto = protoc.compile(
            content, (_disguised(file.proto, _alias(file.proto.name)) for file in imported)
        )
    except DecodeError:
        raise InvalidSchema("An option's value is malformed or nested too deeply. Simplify it.") from None
    real = {_alias(file.proto.name): file.proto.name for file in imported}
    for paths in (proto.dependency, proto.option_dependency):
        paths[:] = [real[path] for path in paths]
    proto.name = _OWN_NAME
    return proto


def _with_map_entries(proto: FileDescriptorProto, imported: Sequence[File]) -> FileDescriptorProto:
    marked = set()
    for name, message in walk_messages(proto.message_type, proto.package):
        if source.MAP_ENTRY_MARK in message.reserved_name:
            message.reserved_name.remove(source.MAP_ENTRY_MARK)
            marked.add(f".{name}")
    folded = _disguised(proto, protoc.MAIN)
    messages = dict(walk_messages(folded.message_type, proto.package))
    for used in marked & {field.type_name for message in messages.values() for field in message.field}:
        messages[used[1:]].options.map_entry = True
    try:
        return _link(folded, imported)
    except protoc.Rejected:
        # Entries that no map field could stand for stay plain messages, which are encoded alike.
        return proto


def _alias(path: str) -> str:
    if path.startswith("google/protobuf/") and path in builtin.paths():
        return path
    return f"headwater-{hashlib.sha256(path.encode()).hexdigest()[:32]}.proto"


def _disguised(proto: FileDescriptorProto, name: str) -> FileDescriptorProto:
    copy = FileDescriptorProto()
    copy.CopyFrom(proto)
    copy.name = name
    copy.ClearField("source_code_info")
    for paths in (copy.dependency, copy.option_dependency):
        paths[:] = [_alias(path) for path in paths]
    return copy


def _missing_import(path: str, importer: str | FileDescriptorProto, known: Iterable[str]) -> InvalidSchema:
    line = importer.count("\n", 0, source.imports(importer)[path]) + 1 if isinstance(importer, str) else None
    return InvalidSchema(
        f"The import {path} is neither built in nor among the references."
        f"{did_you_mean(path[:200], known)} Add a reference with that name.",
        line,
    )


def _explain(diagnostic: protoc.Diagnostic, imported: Sequence[File]) -> InvalidSchema:
    message = diagnostic.message.replace(protoc.MAIN, "this schema")
    for file in imported:
        message = message.replace(_alias(file.proto.name), file.proto.name)
    if "non ascii codepoint" in message:
        message = "only strings and comments may hold accents, curly quotes or no-break spaces. Retype it."
    place = f" at line {diagnostic.line}, column {diagnostic.column}" if diagnostic.line else ""
    return InvalidSchema(f"The schema does not compile{place}: {message[:1000]}", *diagnostic[1:])
