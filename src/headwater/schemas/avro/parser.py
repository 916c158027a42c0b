"""From Avro's JSON to a graph of types."""

import math
from typing import Any

from headwater.model.errors import did_you_mean
from headwater.schemas.avro import document
from headwater.schemas.avro.nodes import NAMED_KINDS, NO_DEFAULT, PRIMITIVES, RecordField, Type
from headwater.schemas.avro.printer import Printer
from headwater.schemas.base import MAX_SCHEMA_DEPTH, InvalidSchema
from headwater.schemas.flatten import join

_TYPE_KEYS = {"type", "name", "namespace", "doc", "aliases", "fields", "items", "values", "size", "symbols"}
_FIELD_KEYS = {"name", "type", "doc", "default", "order", "aliases"}
_ORDERS = ("ascending", "descending", "ignore")
_UNDEFINED = "undefined"


def invalid(path: str, problem: str) -> InvalidSchema:
    error = InvalidSchema(f"{f'Field {path}' if path else 'The schema'} {problem}")
    error.field = path
    return error


class Parser:
    """Remembers named types from one text to the next, which is how references work."""

    def __init__(self) -> None:
        self.named: dict[str, Type] = {}
        self._first_use: dict[str, str] = {}
        self._repeats: list[tuple[Type, str]] = []

    def parse(self, text: str) -> Type:
        root = self._type(document.load(text), "", "", 0)
        for name, path in self._first_use.items():
            if self.named[name].kind == _UNDEFINED:
                raise self._undefined(name, path)
        for repeat, path in self._repeats:
            if self._definition(repeat) != self._definition(self.named[repeat.full_name]):
                raise invalid(path, f"defines {repeat.full_name} again, differently. Rename one of the two.")
        self._first_use.clear()
        self._repeats.clear()
        return root

    def _definition(self, named: Type) -> Any:
        return Printer(self.named, normalize=True, docs=False).definition(named, "")

    def _undefined(self, name: str, path: str) -> InvalidSchema:
        defined = [known for known, found in self.named.items() if found.kind != _UNDEFINED]
        hint = did_you_mean(name.rpartition(".")[2][:200], PRIMITIVES) or did_you_mean(name[:200], defined)
        return invalid(path, f"uses the type {name}, which is not defined.{hint} Define or reference it.")

    def _type(self, node: Any, namespace: str, path: str, depth: int) -> Type:
        if isinstance(node, str):
            return Type(node) if node in PRIMITIVES else self._use(node, namespace, path)
        if isinstance(node, list):
            return self._union(node, namespace, path, depth)
        kind = node.get("type") if isinstance(node, dict) else None
        if not isinstance(kind, str):
            raise invalid(path, 'has no type. Write a name, a list, or an object whose "type" is a name.')
        properties = {key: value for key, value in node.items() if key not in _TYPE_KEYS}
        if kind in PRIMITIVES:
            return Type(kind, properties)
        if depth >= MAX_SCHEMA_DEPTH:
            raise document.too_deep()
        if kind in ("array", "map"):
            key = "items" if kind == "array" else "values"
            if key not in node:
                raise invalid(path, f'has no "{key}" for its {kind}. Add their type.')
            return Type(kind, properties, (self._type(node[key], namespace, path, depth + 1),))
        if kind not in (*NAMED_KINDS, "error"):
            return self._use(kind, namespace, path)
        defined = self._declare(node, namespace, path)
        defined.properties = properties
        if kind == "enum":
            _read_symbols(defined, node, path)
        elif kind == "fixed":
            _read_size(defined, node, path)
        else:
            defined.fields = self._fields(node.get("fields"), defined, path, depth + 1)
        return self.named[defined.full_name]

    def _use(self, name: str, namespace: str, path: str) -> Type:
        """A name may be used before its definition, which then fills in the same node."""
        full_name = _qualify(name, namespace).removeprefix(".")
        if found := self.named.get(full_name) or self.named.get(name):
            return found
        self._first_use[full_name] = path
        return self.named.setdefault(full_name, Type(_UNDEFINED, full_name=full_name))

    def _declare(self, node: dict[str, Any], namespace: str, path: str) -> Type:
        name = _text(node, "name")
        if name is None:
            raise invalid(path, f'defines a nameless {node["type"]}. Add a "name".')
        stated = _text(node, "namespace")
        full_name = _qualify(name, namespace if stated is None else stated).removeprefix(".")
        _check_name(full_name.rpartition(".")[2], path)
        if full_name in PRIMITIVES:
            raise invalid(path, f"names a type {full_name}, like the primitive. Choose another name.")
        declared = self.named.setdefault(full_name, Type(_UNDEFINED, full_name=full_name))
        if declared.kind != _UNDEFINED:
            declared = Type(_UNDEFINED, full_name=full_name)
            self._repeats.append((declared, path))
        declared.is_error = node["type"] == "error"
        declared.kind = "record" if declared.is_error else node["type"]
        declared.doc = _text(node, "doc")
        aliases = (_qualify(alias, declared.namespace) for alias in _aliases(node, path))
        declared.aliases = tuple(dict.fromkeys(aliases))
        return declared

    def _union(self, nodes: list[Any], namespace: str, path: str, depth: int) -> Type:
        branches: dict[str, Type] = {}
        for node in nodes:
            if isinstance(node, list):
                raise invalid(path, "has a union directly inside a union. Merge the two.")
            branch = self._type(node, namespace, path, depth)
            key = branch.full_name or branch.kind
            if key in branches:
                raise invalid(path, f"has {key} twice in one union. Remove one, or wrap it in a record.")
            branches[key] = branch
        return Type("union", children=tuple(branches.values()))

    def _fields(self, nodes: Any, record: Type, path: str, depth: int) -> tuple[RecordField, ...]:
        if not isinstance(nodes, list):
            raise invalid(path, f'defines the record {record.name} without "fields". Add them as a list.')
        fields: dict[str, RecordField] = {}
        namespace = record.namespace
        for position, node in enumerate(nodes, 1):
            name = _text(node, "name") if isinstance(node, dict) else None
            if name is None:
                raise invalid(path, f'has no name for field {position} of {record.name}. Add a "name".')
            place = join(path, name)[-500:]
            _check_name(name, place)
            if name in fields:
                raise invalid(place, f"appears twice in {record.name}. Remove or rename one.")
            fields[name] = _field(node, self._type(node.get("type"), namespace, place, depth), place)
        return tuple(fields.values())


def _field(node: dict[str, Any], field_type: Type, path: str) -> RecordField:
    order = str(node.get("order", "ascending")).lower()
    if order not in _ORDERS:
        raise invalid(path, f"has an unknown order. Use one of {', '.join(_ORDERS)}.")
    default = node.get("default", NO_DEFAULT)
    if isinstance(default, str) and field_type.kind in ("float", "double"):
        default = _number_from_text(default, path)
    properties = {key: value for key, value in node.items() if key not in _FIELD_KEYS}
    return RecordField(
        node["name"], field_type, _text(node, "doc"), default, order, _aliases(node, path), properties
    )


def _number_from_text(text: str, path: str) -> float | str:
    if text in ("NaN", "Infinity", "-Infinity"):
        return text
    try:
        if math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise invalid(path, "has a default that is not a number. Write a number.")


def _read_symbols(enum: Type, node: dict[str, Any], path: str) -> None:
    symbols = node.get("symbols")
    if not isinstance(symbols, list) or not all(isinstance(symbol, str) for symbol in symbols):
        raise invalid(path, f'defines the enum {enum.name} without "symbols". Add them as a list of strings.')
    for symbol in symbols:
        _check_name(symbol, path)
    if len(set(symbols)) < len(symbols):
        raise invalid(path, f"lists a symbol of {enum.name} twice. Remove the repeat.")
    enum.symbols = tuple(symbols)
    enum.default_symbol = _text(node, "default")
    enum.properties.pop("default", None)
    if enum.default_symbol not in (None, *symbols):
        raise invalid(path, f"gives the enum {enum.name} a default that is not among its symbols. Add it.")


def _read_size(fixed: Type, node: dict[str, Any], path: str) -> None:
    size = node.get("size")
    if type(size) is not int or not 0 <= size < 2**31:
        raise invalid(path, f'defines the fixed {fixed.name} without a valid "size". Give it in bytes.')
    fixed.size = size


def _text(node: dict[str, Any], key: str) -> str | None:
    value = node.get(key)
    return value if isinstance(value, str) else None


def _aliases(node: dict[str, Any], path: str) -> tuple[str, ...]:
    aliases = node.get("aliases", [])
    if not isinstance(aliases, list) or not all(isinstance(alias, str) for alias in aliases):
        raise invalid(path, 'has malformed "aliases". Write them as a list of strings.')
    return tuple(dict.fromkeys(aliases))


def _qualify(name: str, namespace: str) -> str:
    if len(name) + len(namespace) > 1000:
        raise InvalidSchema(f"The full name of {name[:40]} is over 1,000 characters long. Shorten it.")
    return name if "." in name else join(namespace, name)


def _check_name(name: str, path: str) -> None:
    if not name.replace("_", "a").isalnum() or name[0].isdigit():
        raise invalid(path, f'uses the name "{name}". Use letters, digits and _, and no digit first.')
