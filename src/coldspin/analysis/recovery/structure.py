"""All that can be recognised in an instance, step by step: penalties as rows, rows without their
slack bits, and rows as categories, a permutation, a partition or a cover."""

from typing import NamedTuple

from ..covering import covering_view
from ..instance import Instance
from ..partitioning import partitioning_of
from ..quadratic import quadratic_of
from .choices import as_choices
from .one_hot import in_bits
from .penalties import as_pairs, as_rows
from .reformulation import Reformulation
from .slacks import without_slacks


class Structure(NamedTuple):
    """The forms of an instance that have a search of their own."""

    stated: Reformulation | None = None
    """The instance in bits under linear rows, as the user stated them."""
    rows: Reformulation | None = None
    """Those rows or ones recovered from penalties, in the form that a search does best in."""
    choices: Reformulation | None = None
    """The one-hot groups of `rows` as categories or a permutation."""
    partition: Reformulation | None = None
    cover: Reformulation | None = None

    @property
    def found(self) -> list[str]:
        """What was recognised, in words."""
        form, parts = self.choices or self.cover or self.rows, self.partition
        words = [*(form.found if form else ()), *["a set cover"] * bool(self.cover)]
        if parts and (partitioning := partitioning_of(parts.instance)):
            words.append(f"a partition into {len(partitioning.lower)}")
        return words


def structure_of(instance: Instance) -> Structure:
    whole = Reformulation(instance, is_exact=True)
    if instance.graph and partitioning_of(instance):
        return Structure(rows=whole, partition=whole)
    rows = stated = pairs = choices = partition = None
    if instance.is_constrained:
        rows = stated = in_bits(instance.graph) if instance.graph else whole
    elif energy := quadratic_of(instance):
        rows, pairs = as_rows(energy), as_pairs(energy)
    if stated and (given := stated.instance.constraints) and given.simplified.out_of_reach.any():
        return Structure(stated)
    if rows and quadratic_of(rows.instance):
        rows = rows.then(without_slacks(rows.instance))
        choices = as_choices(rows.instance, tables=pairs is None)
        choices = choices and rows.then(choices)
        partition = rows if not choices and partitioning_of(rows.instance) else None
    cover = None if choices else pairs or rows
    cover = cover if cover and covering_view(cover.instance).whole else None
    return Structure(stated, rows, choices, partition, cover)
