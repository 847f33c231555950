"""Conversions between dimod's models and the parts of a problem."""

import math
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from ..arrays import uncollected
from ..checks import shown
from ..errors import InputError
from ..expression.constants import numbers
from ..expression.domains import ENDLESS, Kind
from ..expression.expression import MAX_ELEMENTS, Expression
from ..expression.lookups import lookup
from ..expression.tolerance import settled
from ..expression.variables import labelled
from ..extras import require
from .algebraic import Model, Row, Sum
from .algebraic.building import Pieces, parts_of
from .algebraic.model import ends_of
from .algebraic.precision import OF_DIMOD
from .coefficients import checked
from .formulation import Formulation
from .labels import Labels
from .polynomial import Polynomial, Terms
from .tables import constant, read_terms


def model_parts(model: Any, maximize: bool, order: Iterable[Hashable]) -> Pieces | Formulation:
    """Convert any dimod model. `order` lists its constraints' labels, to override their order."""
    dimod = require("dimod")
    if isinstance(model, dimod.BinaryQuadraticModel):
        return vector_parts(model, model.to_numpy_vectors(sort_labels=False, return_labels=True))
    if isinstance(model, dimod.BinaryPolynomial):
        labels, pieces = read_terms(dict(model))
        return Pieces(labels, model.vartype.name.lower(), pieces)
    if isinstance(model, dimod.DiscreteQuadraticModel):
        return Formulation.of(_discrete(model), maximize)
    if isinstance(model, dimod.QuadraticModel):
        return parts_of(_algebraic(model, model, []), maximize)
    if isinstance(model, dimod.ConstrainedQuadraticModel):
        with uncollected():
            given = model.constraints
            rows = [_row(label, given[label]) for label in order or given]
            return parts_of(_algebraic(model, model.objective, rows), maximize)
    raise InputError(
        "from_dimod takes a binary quadratic, polynomial, quadratic, constrained or discrete "
        f"model; {type(model).__name__} is not supported."
    )


def vector_parts(bqm: Any, vectors: Any) -> Pieces:
    """Convert a BQM, given what `bqm.to_numpy_vectors` returns with the labels."""
    linear, quadratic, offset, names = vectors
    pairs = np.stack(quadratic[:2], axis=1)
    biases = checked(linear, lambda k: f"The bias of {shown(names[k])}")
    weights = checked(
        quadratic[2], lambda k: f"The bias of {shown(tuple(names[u] for u in pairs[k]))}"
    )
    pieces = [
        Terms(np.arange(len(names))[:, None], biases),
        Terms(pairs, weights),
        constant(offset, "offset"),
    ]
    return Pieces(Labels(list(names)), bqm.vartype.name.lower(), pieces)


def _sum(side: Any, title: str) -> Sum:
    def number(value: Any, *names: Hashable) -> float:
        if not abs(value := float(value)) <= 1e300:
            what = f"the bias of {' and '.join(map(shown, names))}" if names else "the offset"
            raise InputError(f"In {title}, {what} is {value}, but must be finite and below 1e300.")
        return int(value) if value.is_integer() and abs(value) < 2**62 else value

    terms = {name: number(value, name) for name, value in side.iter_linear()}
    products = [(u, v, number(value, u, v)) for u, v, value in side.iter_quadratic() if value]
    return Sum(terms, products, number(side.offset))


def _row(label: Hashable, comparison: Any) -> Row:
    side, sense, rhs = comparison.lhs, comparison.sense.value, float(comparison.rhs)
    terms, products, offset = _sum(side, title := f"constraint {shown(label)}")
    bound: Any = (int(rhs) if rhs.is_integer() else rhs) - offset
    values = [*terms.values(), *(product[2] for product in products)]
    if math.isfinite(bound):
        real = float in map(type, values)
        bound = settled(bound, min(map(abs, filter(None, values))) if real else None)
    penalty = None
    if side.is_soft():
        weight = float(numbers(side.weight(), f"The weight of {title}"))
        penalty = weight, 2 if side.penalty() == "quadratic" else 1
    return Row(label, terms, *ends_of(sense, bound), None, products, penalty)


def _algebraic(given: Any, objective: Any, rows: list[Row]) -> Model:
    """Convert a dimod model that gives each variable a type and bounds."""
    model = Model(objective=_sum(objective, "the objective"), rows=rows, keeps_fixed_integers=True)
    model.leeway = OF_DIMOD
    for name in given.variables:
        kind, model.variables[name] = given.vartype(name).name, 0
        model.lower[name] = float(given.lower_bound(name))
        model.upper[name] = float(given.upper_bound(name))
        if kind != "REAL":
            model.integers.add(name)
        if kind == "SPIN":
            model.spins.add(name)
    return model


def _discrete(model: Any) -> Expression:
    """Convert a discrete model to a lookup for each variable and pair. Equal tables are shared."""
    starts, linear, (rows, columns, biases), labels, offset = model.to_numpy_vectors(True)
    n, starts = len(labels), starts.astype(np.int64)
    sizes = np.diff(starts, append=len(linear))
    cases = {k: list(model.get_cases(label)) for k, label in enumerate(labels)}
    names = {k: each for k, each in cases.items() if each != list(range(len(each)))}
    x = labelled(list(labels), Kind.CATEGORY, 0, sizes - 1, names)
    energy, owners = 0 * x.sum() + offset, np.repeat(np.arange(n), sizes)
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        if (tables := numbers(linear[starts[alike, None] + np.arange(size)], "A bias")).any():
            energy += lookup(tables, np.arange(len(alike)), x[alike]).sum()
    first, second = np.sort(np.array([rows, columns], np.int64), axis=0)
    u, v = owners[first], owners[second]
    cells = (first - starts[u]) * sizes[v] + second - starts[v]
    order = np.lexsort((second, first, v, u))
    cells, biases, keys = cells[order], numbers(biases[order], "A bias"), (u * n + v)[order]
    keys, begins = np.unique(keys, return_index=True)
    shapes: dict[tuple[int, int], dict[tuple[bytes, bytes], list[int]]] = {}
    for key, begin, end in zip(keys.tolist(), begins, [*begins[1:], len(cells)], strict=False):
        content = cells[begin:end].tobytes(), biases[begin:end].tobytes()
        shapes.setdefault((sizes[key // n], sizes[key % n]), {}).setdefault(content, []).append(key)
    if (total := sum(a * b * len(kept) for (a, b), kept in shapes.items())) > MAX_ELEMENTS:
        raise InputError(f"Its tables have {total:,} entries; the limit is {MAX_ELEMENTS:,}.")
    for shape, kept in shapes.items():
        tables = np.zeros((len(kept), *shape))
        for table, (places, values) in zip(tables, kept, strict=True):
            table.flat[np.frombuffer(places, np.int64)] = np.frombuffer(values)
        which = np.repeat(np.arange(len(kept)), list(map(len, kept.values())))
        u, v = np.divmod(np.concatenate(list(kept.values())), n)
        energy += lookup(tables, which, x[u], x[v]).sum()
    return energy


def quadratic_model(dimod: Any, energy: Polynomial, labels: Any) -> Any:
    (_, offset), (units, values), (pairs, couplings) = map(energy.of_degree, range(3))
    linear = np.bincount(units[:, 0], values.astype(float), energy.n)
    quadratic = *pairs.T.astype(np.int64), couplings.astype(float)
    return dimod.BQM.from_numpy_vectors(
        linear, quadratic, float(offset.sum()), energy.vartype.upper(), variable_order=labels
    )


def constrained_model(dimod: Any, model: Model, labels: Any) -> Any:
    def side(given: Row | Sum) -> list[tuple[Any, ...]]:
        products = [(labels[u], labels[v], float(value)) for u, v, value in given.products]
        return [*((labels[unit], float(value)) for unit, value in given.terms.items()), *products]

    cqm = dimod.ConstrainedQuadraticModel()
    for unit, label in enumerate(labels):
        if unit in model.spins or unit in model.binaries:
            cqm.add_variable("SPIN" if unit in model.spins else "BINARY", label)
        else:
            lower, upper = model.bounds(unit)
            kind = "INTEGER" if unit in model.integers else "REAL"
            lower, upper = max(lower, -ENDLESS), min(upper, ENDLESS)  # dimod's own limit.
            cqm.add_variable(kind, label, lower_bound=lower, upper_bound=upper)
    cqm.set_objective([*side(model.objective), (float(model.objective.constant),)])
    for row in model.rows:
        for sense, bound in (sides := row.sides()).items():
            end = "lower" if sense == ">=" else "upper"
            label = row.name if len(sides) == 1 else f"{row.name} ({end})"
            cqm.add_constraint_from_iterable(side(row), sense, float(bound), label=label)
    return cqm
