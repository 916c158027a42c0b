"""A COBOL copybook as the schema of the extract that it describes."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from headwater.collectors.openlineage import Json, dataset_event, schema_facet
from headwater.model.errors import InvalidInput
from headwater.model.fields import Field

SUFFIXES = (".cpy", ".cpb", ".copy", ".copybook")
DEFAULT_NAMESPACE = "mainframe://default"
_FIXED_LINE = re.compile(r"[\w ]{6}[ *\-/Dd$]|.{0,6}$|.{6}[*/]")
_FREE_ENTRY = re.compile(r"\s{0,5}(\d\d?\s+[A-Za-z:]|\*>)")
_WORD = re.compile(r"""\*>.*|[A-Za-z]?(?:'[^']*'?|"[^"]*"?)|[^\s'"]+""")
_DIRECTIVE = re.compile(r"(EJECT|SKIP[123])\s*\.?|>>.*", re.IGNORECASE)
_NAME = re.compile(r"[\w:#@$()-]{1,100}")
_PICTURE = re.compile(r"(?:(CR|DB|[AXNG9SVPZB0/,.*$+E-])(?:\((\d{1,8})\))?)")
_USAGES = {
    **dict.fromkeys(("COMP", "COMP-4", "COMP-5", "BINARY"), "binary"),
    **dict.fromkeys(("COMP-3", "PACKED-DECIMAL"), "packed"),
    **dict.fromkeys(("DISPLAY", "DISPLAY-1", "NATIONAL"), "display"),
    **dict.fromkeys(("INDEX", "POINTER"), "address"),
    "COMP-1": "float",
    "COMP-2": "double",
}
_CLAUSES = {"PIC", "PICTURE", "USAGE", "OCCURS", "REDEFINES", "VALUE", "VALUES", "SIGN", *_USAGES}
_FIXED_SIZES = {"float": 4, "double": 8, "address": 4}


@dataclass
class _Item:
    line: int
    level: int
    name: str | None
    """None for a filler."""
    picture: str | None = None
    usage: str | None = None
    occurs: int | None = None
    depends_on: str | None = None
    redefines: str | None = None
    has_separate_sign: bool = False
    is_aligned: bool = False
    size: int | None = None
    children: "list[_Item]" = field(default_factory=list)


class _Fault(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"{line}: {problem}")


def events(path: Path, text: str, *, namespace: str | None, name: str | None, at: str) -> list[Json]:
    about: dict[str, Json | None] = {
        "headwater": {"origin": "copybook"},
        "schema": schema_facet(fields_in(text, str(path))),
        "datasetType": {"datasetType": "FILE"},
    }
    return [dataset_event(at, namespace or DEFAULT_NAMESPACE, name or path.stem.lower(), about)]


def fields_in(text: str, place: str) -> list[Field]:
    """A lone record's members are the columns. Of several records, each is a struct."""
    try:
        items = _nested([item for entry in _entries(text) if (item := _item(*entry))])
        if len(items) == 1 and items[0].level == 1 and items[0].children and not items[0].occurs:
            items = items[0].children
        fields = list(_Layout().fields(items, "", 0))
    except _Fault as fault:
        raise InvalidInput(f"{place}:{fault}") from None
    if not fields:
        raise InvalidInput(f"{place} describes no field. A copybook has entries like `05 NAME PIC X(20).`")
    return fields


def _code(text: str) -> Iterator[tuple[int, str]]:
    """In the fixed format, columns 1 to 6 and from 73 on are not code, and column 7 marks a comment."""
    lines = text.replace("\x1a", "").replace("\xa0", " ").expandtabs(8).split("\n")
    is_fixed = all(_FIXED_LINE.match(line) and not _FREE_ENTRY.match(line) for line in lines)
    pieces: list[tuple[int, list[str]]] = []
    for number, line in enumerate(lines, start=1):
        if not is_fixed:
            pieces += [] if line.lstrip().startswith("*") else [(number, [line])]
        elif line[6:7] == "-" and pieces:
            pieces[-1][1].append(line[7:72].lstrip().lstrip("'\""))
        elif line[6:7] == " ":
            # An editor's wider indentation can push an entry past column 72.
            is_numbered = len(line.rstrip()) <= 80 and "." not in line[72:]
            pieces.append((number, [line[7:72] if is_numbered else line[7:]]))
    joined = ((number, "".join(map(str.rstrip, parts))) for number, parts in pieces)
    return ((number, code) for number, code in joined if not _DIRECTIVE.fullmatch(code.strip()))


def _entries(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each entry's first line and its words. Quoted values are dropped here."""
    start, words = 0, list[str]()
    for number, code in _code(text):
        for word in _WORD.findall(code):
            if word.startswith("*>") or "'" in word or '"' in word:
                continue
            start = start or number
            words += filter(None, [word.removesuffix(".").rstrip(",;").upper()])
            if word.endswith("."):
                yield from [(start, words)] if words else ()
                start, words = 0, []
    if words:
        raise _Fault(start, "this entry has no full stop. Check that the file is whole.")


def _item(line: int, words: list[str]) -> _Item | None:
    if words[0] == "COPY":
        raise _Fault(line, "COPY is not followed. Put the other copybook's text in its place.")
    if not words[0].isdecimal() or len(words[0]) > 2 or not (0 < int(words[0]) < 50 or int(words[0]) > 65):
        raise _Fault(line, "this entry has no level number. Check for a full stop too many before it.")
    if (level := int(words[0])) > 49:
        return None
    rest = [word.replace("COMPUTATIONAL", "COMP") for word in words[1:] if word not in ("IS", "ON")]
    name = rest.pop(0) if rest and rest[0] not in _CLAUSES else "FILLER"
    if not _NAME.fullmatch(name):
        raise _Fault(line, "this is not a COBOL name. Correct it.")
    item = _Item(line, level, None if name == "FILLER" else _plain(name))
    for word, following, third, fourth in zip(
        rest, *([*rest[n:], "", "", ""] for n in (1, 2, 3)), strict=False
    ):
        if word in ("PIC", "PICTURE"):
            if item.picture:
                raise _Fault(line, "this entry has two pictures. Check for a missing full stop.")
            item.picture = following
        elif word == "OCCURS":
            if not (most := fourth if third == "TO" else following).isdecimal() or len(most) > 9:
                raise _Fault(line, "OCCURS needs a number. Correct it.")
            item.occurs = int(most)
        elif word == "DEPENDING":
            item.depends_on = _plain(following)
        elif word == "REDEFINES":
            item.redefines = _plain(following)
        elif word.startswith("COMP-") and word not in _USAGES and not (item.depends_on or item.redefines):
            raise _Fault(line, "this usage is not IBM's. Use COMP, or COMP-1 to COMP-5.")
        item.usage = _USAGES.get(word, item.usage)
        item.has_separate_sign |= word == "SEPARATE"
        item.is_aligned |= word in ("SYNC", "SYNCHRONIZED")
    return item


def _plain(name: str) -> str:
    """As loaders name the column. A tag such as `:CUST:` is left as its word."""
    return re.sub(r"[\W_]+", "_", name).strip("_").lower()


def _nested(items: list[_Item]) -> list[_Item]:
    top = _Item(0, 0, None)
    open_groups = [top]
    for item in items:
        while open_groups[-1].level >= item.level:
            open_groups.pop()
        parent = open_groups[-1]
        if parent.picture:
            raise _Fault(item.line, "this entry is under one that has a picture. Correct its level number.")
        item.usage = item.usage or parent.usage
        item.has_separate_sign |= parent.has_separate_sign
        parent.children.append(item)
        open_groups.append(item)
    return top.children


def _elementary(item: _Item) -> tuple[str, int]:
    """Its type, and its size in bytes."""
    if item.usage in _FIXED_SIZES:
        return "int" if item.usage == "address" else item.usage, _FIXED_SIZES[item.usage]
    if not item.picture or _PICTURE.sub("", item.picture):
        raise _Fault(item.line, "this entry has no valid picture and no members. Correct it.")
    runs = [(symbol, int(times or 1)) for symbol, times in _PICTURE.findall(item.picture)]
    counts: Counter[str] = Counter()
    scale = 0
    for symbol, times in runs:
        is_fraction = counts["V"] or (symbol in "9P" and runs[runs[0][0] == "S"][0] == "P")
        scale += times if is_fraction and symbol in "9P" else 0
        counts[symbol] += times
    if counts.keys() - set("9SVP"):
        length = sum(times * len(symbol) for symbol, times in counts.items() if symbol not in "SVP")
        return f"varchar({length})", length * (2 if counts["N"] or counts["G"] else 1)
    digits, precision = counts["9"], counts["9"] + counts["P"]
    size = digits + (item.has_separate_sign and "S" in counts)
    if item.usage == "packed":
        size = digits // 2 + 1
    elif item.usage == "binary":
        size = 2 if digits <= 4 else 4 if digits <= 9 else 8
    is_whole = not scale and precision <= 18
    return ("int" if precision <= 9 else "bigint") if is_whole else f"decimal({precision},{scale})", size


def _size(item: _Item) -> int:
    """With all its occurrences."""
    if item.size is None:
        ends = (start + _size(child) for child, start in _placed(item.children, 0))
        item.size = (max(ends) if item.children else _elementary(item)[1]) * (item.occurs or 1)
    return item.size


def _placed(items: list[_Item], start: int) -> Iterator[tuple[_Item, int]]:
    last, end = start, start
    for item in items:
        last = start if item.level == 1 else last if item.redefines else end
        yield item, last
        end = max(end, last + _size(item))


class _Layout:
    def __init__(self) -> None:
        self._is_exact = True
        """Until a table of varying length, or slack bytes, move what follows."""

    def fields(self, items: list[_Item], prefix: str, start: int) -> Iterator[Field]:
        for item, offset in _placed(items, start):
            self._is_exact = (self._is_exact or item.level == 1) and not item.is_aligned
            if item.name:
                kind = "struct" if item.children else _elementary(item)[0]
                kind = f"array<{kind}>" if item.occurs else kind
                yield Field(prefix + item.name, kind, description=self._about(item, offset))
            yield from self.fields(item.children, f"{prefix}{item.name}." if item.name else prefix, offset)
            self._is_exact &= not item.depends_on

    def _about(self, item: _Item, offset: int) -> str | None:
        usage = f" {item.usage}" if item.usage in ("packed", "binary") else ""
        parts = [f"PIC {item.picture}{usage}"] if item.picture else []
        if item.occurs:
            parts.append(
                f"up to {item.occurs} by {item.depends_on}" if item.depends_on else f"{item.occurs} times"
            )
        parts += [f"redefines {item.redefines}"] * bool(item.redefines)
        if self._is_exact:
            parts.append(f"bytes {offset + 1}-{offset + _size(item)}")
        return ", ".join(parts) or None
