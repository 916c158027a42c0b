"""The files to analyse, and how they import each other."""

import ast
import os
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from importlib.util import decode_source
from pathlib import Path

from headwater.collectors.code.interpreter import Interpreter
from headwater.collectors.code.run import GIVING_UP
from headwater.collectors.code.values import Items, Module, Scope, Table, Value
from headwater.config.files import MEGABYTE, unreadable
from headwater.model.errors import InvalidInput, TooLarge
from headwater.model.findings import Finding
from headwater.model.text import decode

SUFFIXES = (".py", ".pyc", ".java", ".scala")
_MAX_MEGABYTES = 2
_NOT_SOURCES = frozenset({"node_modules", "__pycache__", "site-packages"})


class Project:
    def __init__(self) -> None:
        self.modules: list[Module] = []
        self.findings: list[Finding] = []
        self.top_level: dict[Module, Interpreter] = {}
        self.cut_short: set[Module] = set()
        self._by_tail: dict[str, list[Module]] = defaultdict(list)
        self._jvm_owners: dict[str, Module] = {}

    def read(self, paths: Iterable[Path]) -> None:
        for path in dict.fromkeys(file for given in paths for file in _files_in(given)):
            try:
                self.add(path, self._tree_of(path))
            except SyntaxError as error:
                self._refuse(path, f"This is not valid Python: {error.msg}.", error.lineno)
            except (RecursionError, MemoryError):
                self._refuse(path, "This code is nested too deep to be read.")
            except InvalidInput as error:
                self._refuse(path, str(error))

    def add(self, path: Path, tree: ast.Module) -> Module:
        parts = [*path.absolute().parent.parts[1:], path.name.partition(".")[0]]
        parts = parts[:-1] if parts[-1] == "__init__" else parts
        module = Module(str(path), ".".join(parts), tree, is_jvm=path.suffix.lower() in (".java", ".scala"))
        self.modules.append(module)
        if module.is_jvm:
            for node in tree.body:
                defined = node.targets[0] if isinstance(node, ast.Assign) else node
                self._jvm_owners[getattr(defined, "id", None) or getattr(defined, "name", "")] = module
        else:
            for start in range(len(parts)):
                self._by_tail[".".join(parts[start:])].append(module)
        return module

    def imported(self, name: str, level: int, by: Module) -> Module | None:
        """Of several modules with that name, the nearest."""
        if level:
            package = by.name.split(".")[: -(level - Path(by.file).stem.startswith("__init__")) or None]
            name = ".".join(filter(None, (*package, name)))
        # A module inside a package is not importable by its bare name, and must not hide a library's.
        found = [
            one for one in self._by_tail.get(name, ()) if one is not by and _is_importable(one, name, by)
        ]
        return max(found, key=lambda one: len(set(_folders(one)) & set(_folders(by))), default=None)

    def scope_of(self, module: Module) -> Scope:
        if module.scope is None:
            module.scope = Scope(module)
            run = self.top_level[module] = Interpreter(self, module.scope)
            for statement in module.tree.body:
                try:
                    run.steps = 0
                    run.block([statement])
                except GIVING_UP:
                    self.cut_short.add(module)
            names = module.scope.names
            module.containers = [name for name in names if isinstance(names[name], Items | Table)]
        return module.scope

    def jvm_member(self, name: str) -> Value | None:
        owner = self._jvm_owners.get(name) if "." in name else None
        return self.scope_of(owner).names.get(name) if owner else None

    def _tree_of(self, path: Path) -> ast.Module:
        try:
            with path.open("rb") as file:
                data = file.read(_MAX_MEGABYTES * MEGABYTE + 1)
        except OSError as error:
            raise unreadable(path, error) from None
        if len(data) > _MAX_MEGABYTES * MEGABYTE:
            raise TooLarge(f"This file is larger than {_MAX_MEGABYTES} MB. Leave it out if it is generated.")
        suffix = path.suffix.lower()
        if suffix == ".pyc":
            from headwater.collectors.code import bytecode

            return bytecode.module_in(data)
        if suffix in (".java", ".scala"):
            from headwater.collectors.code import jvm

            tree, broken_line = jvm.lowered(decode(data, str(path)), suffix)
            if broken_line:
                self._refuse(path, "This could not be parsed; the rest of the file was read.", broken_line)
            return tree
        try:
            text = decode_source(data)
        except (SyntaxError, UnicodeError):
            text = decode(data, str(path))
        with warnings.catch_warnings(action="ignore"):
            try:
                return ast.parse(text)
            except ValueError:
                raise InvalidInput("This is not Python source: it holds NUL characters.") from None

    def _refuse(self, path: Path, message: str, line: int | None = None) -> None:
        fix = "Correct it or leave it out: what it reads is not known."
        self.findings.append(Finding("unreadable", "error", message, str(path), line, fix=fix))


def _folders(module: Module) -> Iterable[Path]:
    return Path(module.file).absolute().parents


def _is_importable(module: Module, name: str, by: Module) -> bool:
    file = Path(module.file).absolute()
    depth = name.count(".") + file.name.startswith("__init__")
    root = file.parents[min(depth, len(file.parents) - 1)]
    return root == Path(by.file).absolute().parent or not (root / "__init__.py").exists()


def _files_in(path: Path) -> Iterator[Path]:
    if not path.exists():
        raise InvalidInput(f"{path} does not exist. Check the path.")
    if not path.is_dir():
        if path.suffix.lower() not in SUFFIXES:
            raise InvalidInput(f"{path} is not code that can be read. Give {', '.join(SUFFIXES)} files.")
        yield path
    for folder, subfolders, names in os.walk(path):
        own = (name for name in subfolders if name[0] != "." and name not in _NOT_SOURCES)
        subfolders[:] = sorted(name for name in own if not Path(folder, name, "pyvenv.cfg").exists())
        for file in (Path(folder, name) for name in sorted(names)):
            is_compiled_copy = file.suffix == ".pyc" and file.stem + ".py" in names
            if file.suffix.lower() in SUFFIXES and not is_compiled_copy and file.is_file():
                yield file
