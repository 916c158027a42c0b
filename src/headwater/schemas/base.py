"""What every schema format provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Literal, Self

from headwater.model.errors import InvalidInput
from headwater.model.fields import Field
from headwater.model.findings import Finding

Format = Literal["AVRO", "JSON", "PROTOBUF"]

MAX_SCHEMA_BYTES = 2_000_000
MAX_SCHEMA_DEPTH = 100


class InvalidSchema(InvalidInput):
    def __init__(self, message: str, line: int | None = None, column: int | None = None) -> None:
        super().__init__(message)
        self.line = line
        self.column = column
        self.steps: tuple[str | int, ...] = ()
        """The way to the fault through the schema's own JSON, where that is known and its line is not."""
        self.field = ""
        """The path of the Avro field at fault, by which its line is found."""


class Schema(ABC):
    format: ClassVar[Format]

    @classmethod
    @abstractmethod
    def parse(cls, text: str, references: Mapping[str, str]) -> Self:
        """`references` maps each name to its text, indirect ones included, dependencies first."""

    @property
    @abstractmethod
    def name(self) -> str | None:
        """The record name that subject naming strategies use."""

    @abstractmethod
    def text(self, *, normalize: bool = False) -> str:
        """Reprinted, so that layout does not matter."""

    def formatted(self, style: str) -> str:
        """The text in one of the registry protocol's `format` styles; unknown styles are ignored."""
        return self.text()

    def equivalence_key(self) -> str:
        """Equal for two spellings of one schema, such as .proto text and its generated descriptor.

        A lookup that finds no version with the same text tries this. It is not a schema itself.
        """
        return self.text()

    def validate(self) -> None:  # noqa: B027 (most formats have no such faults)
        """Refuse the faults that bar a new schema but are tolerated in one registered long ago."""

    @abstractmethod
    def fields(self) -> tuple[Field, ...]: ...

    @abstractmethod
    def problems_reading(self, writer: Self, *, reader_is_new: bool, lenient: bool = False) -> list[Finding]:
        """Errors where this reader cannot read the writer's data, warnings where the meaning changes.

        `reader_is_new` changes no verdict: it tells which side a finding calls old and which new.
        """
