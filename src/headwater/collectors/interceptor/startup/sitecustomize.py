"""Python runs this as it starts, because `headwater run` puts this folder first on PYTHONPATH."""

import importlib
import importlib.util
import os
import sys
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path

_FOLDER = Path(__file__).parent
_PACKAGES = {
    "_headwater_interceptor": _FOLDER.parent,
    "_headwater_spark": _FOLDER.parents[1] / "spark" / "agent",
}


def _install(package: str, folder: Path) -> None:
    spec = importlib.util.spec_from_file_location(package, folder / "__init__.py")
    if spec:
        sys.modules[package] = importlib.util.module_from_spec(spec)
        sys.meta_path.insert(0, importlib.import_module(f"{package}.hook").Finder())


def _run_hidden_sitecustomize() -> None:
    """The one that Python would have run without this folder."""
    sys.path[:] = [entry for entry in sys.path if Path(entry) != _FOLDER]
    spec = PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        sys.modules["sitecustomize"] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


# A process that hands a report to the bus uses Kafka too, and must not report that in turn, without end.
for _package in () if os.environ.get("HEADWATER_RUN_REPORTING") else _PACKAGES.items():
    with suppress(Exception):
        _install(*_package)
_run_hidden_sitecustomize()
