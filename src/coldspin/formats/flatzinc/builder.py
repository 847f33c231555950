"""The variables, nodes and rows of a FlatZinc model, as they are being made."""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from ...checks import shown
from ...errors import InputError
from ...expression.domains import ENDLESS, Kind
from ...expression.expression import Comparison, Expression
from ...expression.lists import Role
from ...expression.nodes import Block
from ...expression.scalars import ONE, Scalar, Scalars, total
from ...expression.sequences import sequences
from ...expression.variables import Variables
from .domains import UNBOUNDED, ends_of, runs_of
from .parser import Domain, Interval
from .statements import Relation


class Settings:
    # Membership of a set with more runs is looked up, if the table would be no longer than this.
    most_runs, longest_table = 4, 10**6
    # A file of a few lines can ask for any number of nodes, through its global constraints.
    most_nodes = 20_000_000


class Builder(Scalars):
    def __init__(self) -> None:
        super().__init__()
        self.source = ""
        """The name for the rows that are added next."""
        self.rows: list[tuple[Relation, str]] = []
        self.wholes: list[tuple[Callable[..., Comparison], list[Sequence[Scalar]], str]] = []
        """Constraints that take whole vectors, with those and their names."""
        self.blocks, self.columns = set[Block](), dict[int, int]()
        self._plain: list[tuple[int, int, Hashable, Kind, float, float, Sequence[int] | None]] = []
        self._codes: dict[tuple[Any, ...], tuple[Scalar, float, dict[float, int]]] = {}
        self.unbounded: dict[int, str] = {}
        """The names of the integers that have been given bounds, by their nodes."""
        self._allowance: float = Settings.most_nodes

    def spend(self, nodes: float) -> None:
        self._allowance -= nodes
        if self._allowance < 0:
            raise InputError(
                f"the model needs more than the limit of {Settings.most_nodes:,} nodes."
            )

    def decision(
        self,
        label: Hashable | None,
        kind: Kind,
        lower: float,
        upper: float,
        values: Sequence[int] | None = None,
        rank: int = 2**62,
    ) -> Scalar:
        """Return a variable, whose column goes by its `rank`. With `values`, it picks one."""
        made = self.variable(max(lower, -ENDLESS), min(upper, ENDLESS), kind != Kind.CONTINUOUS)
        node = made.terms[0][0]
        self._plain.append(
            (rank, node, label or f"{self.source}, part {node}", kind, lower, upper, values)
        )
        return made if values is None else self._value(made, values)

    def _value(self, code: Scalar, values: Sequence[int]) -> Scalar:
        if values[-1] - values[0] < len(values):
            return code.plus(values[0])
        made = self.lookup(np.array(values), code)
        if made.terms != code.terms and made.is_node:
            self._codes[made.terms] = (
                code,
                made.constant,
                {value: k for k, value in enumerate(values)},
            )
        return made

    def _declare(self, block: Block, places: Sequence[int]) -> list[Scalar]:
        self.blocks.add(block)
        made = [self.variable(int(block.lower[k]), int(block.upper[k])) for k in places]
        self.columns |= {
            form.terms[0][0]: block.first + k for form, k in zip(made, places, strict=True)
        }
        return made

    def permutation(self, labels: Sequence[Hashable], values: Sequence[int]) -> list[Scalar]:
        names = dict.fromkeys(range(n := len(labels)), tuple(values))
        block = Variables(None, [labels], Kind.PERMUTATION, 0, n - 1, names)
        return [self._value(code, values) for code in self._declare(block, range(n))]

    def successors(self, n: int, is_optional: bool) -> list[Scalar]:
        """Return the successor of each of n items on a new circuit, and that of its depot."""
        block = sequences(f"circuit {len(self.blocks) + 1}", n, 1, is_optional).block
        return self._declare(
            block, np.r_[block.lists.of(Role.NEXT), block.lists.of(Role.FIRST)].tolist()
        )

    def declare_decisions(self) -> None:
        """Give the single variables their columns. This comes after the last is made."""
        if self._plain:
            _, nodes, labels, kinds, lower, upper, values = zip(*sorted(self._plain), strict=True)
            names = {place: tuple(own) for place, own in enumerate(values) if own is not None}
            ends = np.array(lower), np.array(upper)
            self.blocks.add(
                block := Variables(None, [labels], np.array(kinds), *ends, names or None)
            )
            self.columns |= {node: block.first + place for place, node in enumerate(nodes)}

    def vector(self, forms: Sequence[Scalar]) -> Expression:
        return self.expression(forms, self.columns, frozenset(self.blocks))

    def is_zero(self, form: Scalar) -> Scalar:
        """A variable that picks its value from a list is tested by its place in that."""
        turned = form.times(-1) if len(form.terms) == 1 and form.terms[0][1] == -1 else form
        if len(form.terms) == 1 and turned.terms in self._codes:
            code, offset, places = self._codes[turned.terms]
            place = places.get(offset - turned.constant)
            return Scalar() if place is None else super().is_zero(code.plus(-place))
        return super().is_zero(form)

    def truth(self, relation: Relation) -> Scalar:
        form, lower, upper, is_denied = relation
        if lower == upper:
            holds = self.is_zero(form.plus(-lower))
        else:
            below = ONE if upper == math.inf else self.is_at_most_zero(form.plus(-upper))
            above = ONE if lower == -math.inf else self.is_at_most_zero(form.times(-1).plus(lower))
            holds = total([below, above]).plus(-1) if lower < upper else Scalar()
        return ONE.minus(holds) if is_denied else holds

    def require(self, relation: Relation) -> None:
        form, lower, upper, is_denied = relation
        if is_denied and math.inf in (-lower, upper) and self.is_whole(form):
            whole = math.floor(upper) + 1 if upper < math.inf else math.ceil(lower) - 1
            form, lower, upper = (
                (form, whole, math.inf) if upper < math.inf else (form, -math.inf, whole)
            )
        elif is_denied or lower > upper:
            form, lower, upper = self.truth(relation), 1, math.inf
        low, high = self.bounds(form)
        if low < lower or high > upper:
            for node, weight in form.terms if self.unbounded else ():
                is_far = (
                    max(lower - form.constant, form.constant - upper) >= abs(weight) * UNBOUNDED
                )
                if is_far and node in self.unbounded:
                    name = shown(self.unbounded[node])
                    raise InputError(f"{name} has no bounds, so it must lie within {UNBOUNDED:,}.")
            if lower < upper:  # A side that always holds would only slow a search.
                lower, upper = (
                    -math.inf if low >= lower else lower,
                    math.inf if high <= upper else upper,
                )
            self.rows.append((Relation(form, lower, upper), self.source))

    def membership(self, form: Scalar, domain: Domain) -> Relation:
        low, high = self.bounds(form)
        if isinstance(domain, range | Interval):
            return Relation(form, *ends_of(domain))
        runs = runs_of(values := sorted(value for value in domain if low <= value <= high))
        if len(runs) <= 1:
            return Relation(form, *(runs[0] if runs else (1, 0)))
        self.spend(len(values))
        is_small = self.is_whole(form) and high - low < Settings.longest_table
        if is_small and high - low + 1 - len(values) <= Settings.most_runs:
            holes = set(range(int(low), int(high) + 1)).difference(values)
            return Relation(
                total(self.is_zero(form.plus(-hole)) for hole in sorted(holes)), upper=0
            )
        if is_small and len(runs) > Settings.most_runs:
            self.spend((high - low) / 16)
            return Relation(
                self.lookup(np.isin(np.arange(low, high + 1), values), form.plus(-low)), 1
            )
        form = self.kept(form)
        return Relation(total(self.truth(Relation(form, *run)) for run in runs), 1)

    def index(self, form: Scalar, first: float, last: float) -> Scalar:
        """Require a form to lie in a range. Return its place there, which is always within it."""
        if not self.is_whole(form):
            raise InputError("an index must be a whole number.")
        low, high = self.bounds(form)
        if low < first or high > last:
            self.require(Relation(form := self.kept(form), first, last))
        return self.clipped(form, first, max(first, last)).plus(-first)
