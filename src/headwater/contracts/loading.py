"""Files and folders as a bundle, with a finding for each file that cannot be read."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from headwater.config.document import Document, InvalidDocument
from headwater.config.files import read_text
from headwater.contracts.formats import documents, kinds
from headwater.contracts.formats.cursor import At, Place
from headwater.contracts.formats.files import Files, InvalidSchemaFile, Reader, files_under
from headwater.contracts.formats.odcs import validation
from headwater.contracts.formats.odcs.context import Context, Spot
from headwater.contracts.formats.odcs.reader import read_contract
from headwater.contracts.formats.organisation import read_organisation, read_product
from headwater.contracts.model import (
    Bundle,
    Contract,
    Dataset,
    Domain,
    Form,
    GlossaryTerm,
    Policy,
    Product,
    Source,
    Team,
)
from headwater.contracts.policy.reading import read_policy
from headwater.model.errors import InvalidInput
from headwater.model.findings import Finding, Severity
from headwater.schemas import formats
from headwater.schemas.base import Format
from headwater.schemas.places import line_and_column


@dataclass
class Loaded:
    bundle: Bundle = field(default_factory=Bundle)
    findings: list[Finding] = field(default_factory=list)
    """An error means that a file is missing from the bundle."""
    schemas: list[Contract] = field(default_factory=list)
    """Schema files that no contract points at, each as a contract of the form `schema`."""
    spots: dict[str, dict[Spot, Place]] = field(default_factory=dict)
    _paths: dict[tuple[str, str], set[str]] = field(default_factory=dict, init=False, compare=False)

    def locate(
        self, contract: Contract, key: str = "", *, dataset: str | None = None, field: str | None = None
    ) -> Place:
        """The nearest place that is written down.

        `key` is a member of `Contract`, `Promises` or `Dataset`, or `rule:ID` or `consumer:NAME`.
        `dataset` is a dataset's name or physical name; without it the first is meant.
        """
        spots = self.spots.get(contract.source.file, {})
        one = next((d for d in contract.datasets if dataset in (None, d.name, d.physical_name)), None)
        name = one.name if one else None
        if found := spots.get((name, key)) if key else None:
            return found
        if field and one and (None, key) not in spots:
            found = spots.get((name, f"field:{field}")) or self._in_schema(contract, one, field)
        if found:
            return found
        nearest = [(None, key), (name, "schema" if field else ""), (None, "id")]
        wanted = nearest if field or dataset else nearest[::2]
        return next((spots[spot] for spot in wanted if spot in spots), Place(contract.source.file))

    def placed(self, finding: Finding, contract: Contract, key: str = "") -> Finding:
        file, line, column = self.locate(contract, key, dataset=finding.dataset, field=finding.field)
        return replace(finding, file=file, line=line, column=column)

    def _in_schema(self, contract: Contract, dataset: Dataset, path: str) -> Place | None:
        schema, (file, text) = dataset.schema, (contract.source.file, contract.source.text)
        if (file, dataset.name) not in self._paths:
            self._paths[file, dataset.name] = {each.path for each in dataset.fields}
        if schema is None or path not in self._paths[file, dataset.name]:
            return None
        if schema.file:
            file, text, start = os.path.normpath(Path(file).parent / schema.file), schema.text, 1
        else:
            start = self.spots.get(file, {}).get((dataset.name, "schema"), Place(file)).line or 1
        found = line_and_column(schema.format, text, path, start)
        return Place(file, *found) if found else None


def load(paths: Iterable[Path], read: Reader | None = None) -> Loaded:
    """Files of any kind, and folders, in which files of other kinds are passed over.

    With `read`, every path is a file and all text comes from it, schema files included.
    """
    loader = _Loader(Files(read))
    for path in paths:
        if read is None and path.is_dir():
            for file in files_under(path):
                loader.add(file, named=False)
        elif read is None and not path.exists():
            raise InvalidInput(f"{path} does not exist. Check the path.")
        else:
            loader.add(path, named=True)
    return loader.finish()


def load_contract(path: Path, read: Reader | None = None) -> Contract:
    """The one contract or bare schema in a file; raises its first error."""
    loaded = load([path], read)
    for finding in loaded.findings:
        if finding.severity == "error":
            raise InvalidInput(f"{finding.place}: {finding.message} {finding.fix or ''}".strip())
    found = [*loaded.bundle.contracts, *loaded.schemas]
    if len(found) != 1:
        raise InvalidInput(f"{path} holds {len(found)} contracts or schemas. Name the file of one.")
    return found[0]


def is_contract_file(path: Path, text: str | None = None) -> bool:
    """Whether it is a contract, a policy, a product or an organisation, even a broken one."""
    if path.suffix.lower() not in kinds.DOCUMENT_SUFFIXES:
        return False
    try:
        text = read_text(path) if text is None else text
        return _document(path, text)[1] is not None
    except InvalidInput:
        return kinds.seems_ours(path.name, text or "")


def _document(path: Path, text: str) -> tuple[Document | None, kinds.Kind | None]:
    if path.suffix.lower() == ".json":
        # Most JSON files are something else, and this is the quick way to see that.
        with suppress(ValueError, RecursionError):
            if kinds.kind_of(json.loads(text), path.name) is None:
                return None, None
    document = documents.parse(text, str(path))
    return document, kinds.kind_of(document.value, path.name)


class _Loader:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._loaded = Loaded()
        self._seen: set[str] = set()
        self._things: dict[tuple[type, str], tuple[Any, Place]] = {}
        self._schemas: list[tuple[Path, str, Format]] = []
        self._policy: Policy | None = None

    def add(self, path: Path, *, named: bool) -> None:
        real, text = os.path.realpath(path), ""
        if real in self._seen:
            return
        self._seen.add(real)
        try:
            if not named and path.is_symlink() and not Path(real).is_relative_to(self._files.root_of(path)):
                raise InvalidInput(f"{path} is a link that leaves the repository. Copy the file in.")
            text = self._files.text(path)
            is_schema = path.suffix.lower() in (".avsc", ".avro", ".proto")
            document, kind = (None, None) if is_schema else _document(path, text)
        except InvalidInput as error:
            ours = named or path.suffix in (".avsc", ".proto") or kinds.seems_ours(path.name, text)
            self._refuse(path, error, "unreadable-file", "error" if ours else "warning")
            return
        if document and kind:
            self._read(path, text, document, kind)
        elif format := formats.detect(path.name, text):
            self._schemas.append((path, text, format))
        elif named or ".odcs." in path.name:
            self._refuse(path, _unknown(path, text), "unknown-kind")

    def finish(self) -> Loaded:
        for path, text, format in self._schemas:
            if path.resolve() not in self._files.used:
                try:
                    self._loaded.schemas.append(self._bare(path, text, format))
                except InvalidInput as error:
                    self._refuse(path, error, "invalid-schema")
        kinds_of_thing = (Contract, Domain, Team, GlossaryTerm, Product)
        groups: list[Any] = [
            tuple(thing for thing, _ in self._things.values() if type(thing) is kind)
            for kind in kinds_of_thing
        ]
        self._loaded.bundle = Bundle(*groups, policy=self._policy)  # type: ignore[misc]
        self._loaded.findings = list(dict.fromkeys(self._loaded.findings))
        return self._loaded

    def _read(self, path: Path, text: str, document: Document, kind: kinds.Kind) -> None:
        root = At.root(document)
        try:
            if kind == "policy":
                self._policy = read_policy(root, self._policy or Policy())
            elif kind == "organisation":
                for thing, at in read_organisation(root):
                    self._keep(thing, thing.name, at.place)
            elif kind == "product":
                product = read_product(root)
                self._keep(product, product.id, root["id"].place)
            else:
                self._contract(path, text, document, kind)
        except InvalidInput as error:
            what = kind if kind in ("policy", "organisation", "product") else "contract"
            self._refuse(
                path, error, "invalid-schema" if isinstance(error, InvalidSchemaFile) else f"invalid-{what}"
            )

    def _contract(self, path: Path, text: str, source: Document, form: Form) -> None:
        document, translation = documents.as_odcs(source, form)
        self._loaded.findings += translation.warnings
        if problems := validation.problems(document):
            for problem in problems:
                self._refuse(path, problem, "invalid-contract")
            return
        context = Context(lambda pointer: self._files.named_by(path, pointer))
        contract = read_contract(At.root(document), Source(form, str(path), text), context)
        spots = self._loaded.spots[str(path)] = {spot: at.place for spot, at in context.spots.items()}
        self._loaded.findings += context.warnings
        self._keep(contract, "{} {}.{}.{}".format(contract.id, *contract.numbers), spots[None, "id"])

    def _bare(self, path: Path, text: str, format: Format) -> Contract:
        schema = self._files.schema(path, text, format, path.name)
        parsed = schema.parse()
        event = (parsed.name or "").rpartition(".")[2] or None
        dataset = Dataset(event or path.stem, path.stem, schema, parsed.fields(), event=event)
        return Contract(path.stem, "1.0.0", (dataset,), source=Source("schema", str(path), text))

    def _keep(self, thing: object, name: str, place: Place) -> None:
        first, where = self._things.setdefault((type(thing), name), (thing, place))
        if first is not thing:
            message = f"{name} is already defined at {where.file}:{where.line}."
            self._loaded.findings.append(place.finding("duplicate-definition", "error", message, "Keep one."))

    def _refuse(self, path: Path, error: InvalidInput, rule: str, severity: Severity = "error") -> None:
        if isinstance(error, InvalidDocument):
            finding = Place(error.file, error.line, error.column).finding(rule, severity, error.cause)
        else:
            finding = Place(str(path)).finding(rule, severity, str(error))
        self._loaded.findings.append(finding)


def _unknown(path: Path, text: str) -> InvalidInput:
    if not text.strip():
        return InvalidInput("The file is empty. Start a contract with headwater init.")
    if path.suffix.lower() == ".json":
        try:
            json.loads(text)
        except json.JSONDecodeError as error:
            return InvalidDocument(
                str(path), error.lineno, error.colno, f"this is not valid JSON: {error.msg}."
            )
    return InvalidInput(
        "This is not a contract, a policy or a schema. A contract has the key kind: DataContract, "
        "contractId, dataContractSpecification or asyncapi; a schema ends in .avsc, .proto or .json."
    )
