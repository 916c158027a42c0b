"""The state of following one function."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable
from typing import Protocol

from headwater.collectors.code.branches import Journal
from headwater.collectors.code.ledger import PAYLOAD, Doubt, Ledger, Place
from headwater.collectors.code.values import (
    Arguments,
    Computed,
    Data,
    Function,
    Module,
    Scope,
    Slots,
    Value,
    origins,
)

MAX_STEPS = 40_000


class Exhausted(Exception):
    """The function has too many paths to follow."""


GIVING_UP = (Exhausted, RecursionError, LookupError)
"""The last comes of a call that could never work, such as `map()` with nothing to map."""


class Modules(Protocol):
    def imported(self, name: str, level: int, by: Module) -> Module | None: ...

    def scope_of(self, module: Module) -> Scope: ...

    def jvm_member(self, name: str) -> Value | None: ...


class Run(ABC):
    def __init__(self, modules: Modules, scope: Scope) -> None:
        self.modules, self.scope = modules, scope
        self.ledger, self.journal = Ledger(), Journal()
        self.line, self.steps = 1, 0
        self.assigned: dict[Data, Slots] = defaultdict(dict)
        """Fields that the program itself set on a record."""
        self.sent: list[Value] = []
        self.defined: list[Function] = []
        self.entered: set[object] = set()
        """The functions that were handed a record."""

    @property
    def place(self) -> Place:
        return Place(self.scope.module.file, self.line)

    @property
    def is_jvm(self) -> bool:
        return self.scope.module.is_jvm

    @abstractmethod
    def call(self, callee: Value, arguments: Arguments) -> Value:
        """How libraries call back into the program."""

    def apply(self, function: Value, *given: Value) -> Value:
        return self.call(function, Arguments(list(given)))

    def spend(self, steps: int = 1) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise Exhausted

    def copying(self, items: int) -> None:
        """A list that is doubled again and again takes few steps, and all the memory there is."""
        self.spend(items // 16)

    def touch(self, data: Data) -> Data:
        self.spend()
        self.ledger.touched.setdefault(data, self.place)
        return data

    def doubt(self, data: Data, reason: str, *, if_record: bool = False) -> Computed:
        self.ledger.whole.add(data)
        self.ledger.doubts.setdefault(Doubt(data, reason, if_record), self.place)
        return Computed(frozenset({data}))

    def use(self, values: Iterable[Value], *, selects_rows: bool = False) -> Computed:
        """A result that depends on all of these."""
        used = origins(values)
        self.steps += len(used) // 8
        self.ledger.whole |= used
        return Computed(used, selects_rows)

    def escape(self, values: Iterable[Value], reason: str) -> Computed:
        """These go where they cannot be followed."""
        result = self.use(values)
        for data in result.origins:
            if data.path in ((), (PAYLOAD,)):
                self.doubt(data, reason, if_record=True)
        return result
