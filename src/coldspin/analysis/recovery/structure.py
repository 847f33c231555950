"""All that can be recognised in an instance, step by step: penalties as rows, rows without their
slack bits, and rows as categories, a permutation, a partition or a cover."""

from typing import NamedTuple

from ..covering import Covering, covering_of
from ..instance import Instance
from ..partitioning import Partitioning, partitioning_of, partitioning_of_graph
from ..quadratic import Quadratic
from .choices import as_choices
from .one_hot import in_bits
from .penalties import as_pairs, as_rows
from .reformulation import Reformulation
from .slacks import without_slacks


class Structure(NamedTuple):
    stated: Reformulation | None = None
    """In bits under linear rows, as the user stated them."""
    rows: Reformulation | None = None
    """The same, or with rows from penalties, in the form that a search of bits does best in."""
    choices: Reformulation | None = None
    partitioning: Partitioning | None = None
    """Of `rows`."""
    covering: tuple[Reformulation, Covering] | None = None

    @property
    def found(self) -> list[str]:
        """In words."""
        form = self.choices or self.rows
        words = [*(form.found if form else ()), *(self.covering[0].found if self.covering else ())]
        words += ["a set cover"] * bool(self.covering)
        words += [f"a partition into {len(self.partitioning.lower)}"] if self.partitioning else []
        return list(dict.fromkeys(words))


def structure_of(instance: Instance) -> Structure:
    whole = Reformulation(instance, is_exact=True)
    if instance.graph and instance.judge and (parts := partitioning_of_graph(instance.graph)):
        return Structure(rows=whole, partitioning=parts)
    stated = None if not instance.judge else in_bits(instance.graph) if instance.graph else whole
    if stated and (given := stated.instance.constraints) and given.simplified.out_of_reach.any():
        return Structure(stated)
    energy, rows, pairs = Quadratic.of((stated or whole).instance), stated, None
    if stated is None and energy is not None:
        rows, pairs = as_rows(energy), as_pairs(energy)
        energy = rows and Quadratic.of(rows.instance)
    choices = partitioning = None
    if rows is not None and energy is not None:
        if (tight := without_slacks(rows.instance, energy)) is not None:
            rows, energy = rows.then(tight), Quadratic.of(tight.instance)
        constraints = rows.instance.constraints
        assert constraints is not None
        assert energy is not None
        choices = as_choices(constraints, energy, pairs is None)
        choices = choices and rows.then(choices)
        partitioning = None if choices else partitioning_of(constraints, energy)
    form = None if choices else pairs or rows
    covering = form and covering_of(form.instance)
    return Structure(stated, rows, choices, partitioning, form and covering and (form, covering))
