"""The models' arithmetic, written once for NumPy and for JAX."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from headwater.prediction.cases import Array, Case
from headwater.prediction.features import Features

Kind = Literal["names", "network", "logistic"]
Weights = dict[str, Any]

HIDDEN = 16
ROUNDS = 2
SAMPLED_AT_LEAST = 0.9
"""The sampler records no edge that it is less sure of."""
_NAMED_AFTER = 0.75
_TINY = 1e-6


class Batch(NamedTuple):
    """Cases side by side, as one graph."""

    features: Array
    source: Array
    target: Array
    is_read: Array
    is_sampled: Array
    may_pass: Array
    is_start: Array
    """For each name; those above are for each step."""
    cause_name: Array
    cause_step: Array


@dataclass(frozen=True)
class Backend:
    xp: Any
    sum_by: Callable[[Any, Any, int], Any]
    max_by: Callable[[Any, Any, int], Any]
    """Of values that are not negative; 0 for an empty group."""


def _gathering(combine: np.ufunc) -> Callable[[Array, Array, int], Array]:
    def gather(values: Array, groups: Array, count: int) -> Array:
        result = np.zeros((count, *values.shape[1:]), values.dtype)
        combine.at(result, groups, values)
        return result

    return gather


NUMPY = Backend(np, _gathering(np.add), _gathering(np.maximum))


def batch_of(cases: Sequence[Case]) -> Batch:
    parts, names, steps = [], 0, 0
    for case in cases:
        position = {name: names + at for at, name in enumerate(case.names)}
        rows = [
            (position[s.flow.source], position[s.flow.target], s.is_read, s.is_sampled, s.may_pass)
            for s in case.steps
        ]
        columns = np.array(rows, np.int32).reshape(-1, 5).T
        is_start = (np.arange(len(case.names)) == 0).astype(np.float32)
        parts.append(
            (case.features, *columns, is_start, case.causes[:, 0] + names, case.causes[:, 1] + steps)
        )
        names, steps = names + len(case.names), steps + len(case.steps)
    return Batch(*map(np.concatenate, zip(*parts, strict=True)))


def initial_weights(kind: Kind, seed: int = 0) -> Weights:
    if kind == "names":
        return {"rates": np.full(2, 0.5, np.float32)}
    rng, width = np.random.default_rng(seed), len(Features._fields)
    sizes = {"direct": (width, 2)}
    if kind == "network":
        sizes |= {"embed": (width, HIDDEN), "out": (HIDDEN, 2)}
        sizes |= {f"round{number}": (4 * HIDDEN, HIDDEN) for number in range(ROUNDS)}
    weights = {name: rng.normal(0, 0.5 / np.sqrt(size[0]), size) for name, size in sizes.items()}
    weights |= {f"{name}_bias": np.zeros(size[1]) for name, size in sizes.items()}
    return {name: value.astype(np.float32) for name, value in weights.items()}


def step_chances(weights: Weights, batch: Batch, backend: Backend = NUMPY) -> tuple[Any, Any]:
    """For each step: that it fails and, if it does not, that it passes the loss on."""
    xp, count = backend.xp, len(batch.is_start)

    def layer(name: str, values: Any) -> Any:
        # NumPy gives `@` to BLAS, whose threads spin for longer than so small a product takes.
        return xp.einsum("si,io->so", values, weights[name]) + weights[f"{name}_bias"]

    def mean_by(values: Any, groups: Any) -> Any:
        sizes = backend.sum_by(xp.ones_like(values[:, :1]), groups, count)
        return backend.sum_by(values, groups, count) / xp.maximum(sizes, 1)

    logits = layer("direct", batch.features)
    if "embed" in weights:
        state = xp.maximum(layer("embed", batch.features), 0)
        for number in range(ROUNDS):
            # A step hears from the other readers of its input, the steps before it, and the steps after it.
            leaving, arriving = mean_by(state, batch.source), mean_by(state, batch.target)
            heard = [state, leaving[batch.source], arriving[batch.source], leaving[batch.target]]
            state = state + xp.maximum(layer(f"round{number}", xp.concatenate(heard, axis=1)), 0)
        logits = logits + layer("out", state)
    chances = 0.5 + 0.5 * xp.tanh(logits / 2)
    return chances[:, 0], chances[:, 1]


def spread(
    fails: Any, passes: Any, batch: Batch, backend: Backend = NUMPY, rounds: int | None = None
) -> tuple[Any, Any]:
    """The chance that each name breaks, and that each step is where it begins. Exact lineage overrules."""
    xp, count = backend.xp, len(batch.is_start)
    fails = xp.where(batch.is_read > batch.may_pass, 1, fails)
    fails = xp.where(batch.is_sampled > batch.may_pass, xp.maximum(fails, SAMPLED_AT_LEAST), fails)
    passes = xp.where(batch.is_sampled, xp.maximum(passes, SAMPLED_AT_LEAST), passes)
    passes = xp.where(batch.is_read, 1, passes) * batch.may_pass
    lost = batch.is_start
    for _ in range(rounds or count):
        before = lost
        lost = xp.maximum(batch.is_start, backend.max_by(lost[batch.source] * passes, batch.target, count))
        if rounds is None and (lost == before).all():
            break
    begins = lost[batch.source] * fails
    survives = backend.sum_by(xp.log1p(-begins * (1 - _TINY))[batch.cause_step], batch.cause_name, count)
    return 1 - xp.exp(survives) * (1 - lost), xp.maximum(begins, lost[batch.source] * passes)


def by_name(batch: Batch) -> tuple[Array, Array]:
    """As `spread`, in noughts and ones: an opaque job reads the field if an output is named after it."""
    features = Features(*batch.features.T)
    fails = np.maximum(features.is_read, np.greater_equal(features.best_likeness, _NAMED_AFTER))
    chances, blame = spread(fails, np.zeros_like(fails), batch)
    return chances.round().astype(int), blame


def chances_of(weights: Weights, batch: Batch) -> tuple[Array, Array]:
    """As `spread`. Name matching has two weights: how often a dataset broke when it said no, and yes."""
    if "rates" in weights:
        said, blame = by_name(batch)
        return weights["rates"][said], blame
    return spread(*step_chances(weights, batch), batch)
