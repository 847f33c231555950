"""Expressions as short formulas. Long sums and deep operations are cut short with "..."."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .forms import Forms
from .nodes import Block, Op, Operation

# The terms shown of a sum, at each depth of operations. Anything deeper is left out.
_TERMS = 5, 3, 2, 2
_ELEMENTS = 3
_GROUPED = {Op.SEND: "accumulate", Op.RECEIVE: "carried", Op.TOTAL: "sum", Op.LOAD: "load"}


def number(value: float) -> str:
    return f"{value + 0:.15g}" if value % 1 == 0 else f"{value:.6g}"


def formulas(forms: Forms, shape: tuple[int, ...], blocks: Iterable[Block], sense: str = "") -> str:
    """Format the elements as text or, given a `sense`, their comparisons with zero."""
    if not shape:
        return _element(forms, 0, blocks, sense, 0)
    places = range(forms.size) if forms.size <= _ELEMENTS else [0, 1, None, forms.size - 1]
    texts = ("..." if k is None else _element(forms, k, blocks, sense, 1) for k in places)
    return f"shape {shape}, [{', '.join(texts)}]"


def _element(forms: Forms, row: int, blocks: Iterable[Block], sense: str, depth: int) -> str:
    form = forms.taken(np.array([row])).merged()
    if not sense:
        return _sum(form, blocks, depth)
    # The number goes on the right, with any names of categories, as the user will have written it.
    bound, left = -form.constants[0], form._replace(constants=np.zeros(1))
    right = number(bound)
    if len(form.nodes) == 1 and form.values[0] == 1 and bound % 1 == 0:
        names = getattr(_owner(form.nodes[0], blocks), "categories", None)
        if isinstance(names, tuple) and 0 <= bound < len(names):
            right = repr(names[int(bound)])
    return f"{_sum(left, blocks, depth)} {sense} {right}"


def _sum(form: Forms, blocks: Iterable[Block], depth: int) -> str:
    if depth >= len(_TERMS):
        return "..."
    count, most, parts = len(form.nodes), _TERMS[depth], []
    for k in range(count) if count <= most else [*range(most - 1), None, count - 1]:
        if k is None:
            parts.append("+ ...")
            continue
        value, node = form.values[k], _node(form.nodes[k], blocks, depth)
        factor = "" if abs(value) == 1 else f"{number(abs(value))}*"
        parts.append(f"{'-' if value < 0 else '+'} {factor}{node}")
    if (constant := form.constants[0]) or not parts:
        parts.append(f"{'-' if constant < 0 else '+'} {number(abs(constant))}")
    text = " ".join(parts)
    return text[2:] if text[0] == "+" else f"-{text[2:]}"


def _owner(node: int, blocks: Iterable[Block]) -> Any:
    return next(block for block in blocks if 0 <= node - block.first < block.size)


def _node(node: int, blocks: Iterable[Block], depth: int) -> str:
    block = _owner(node, blocks)
    place = int(node - block.first)
    if not isinstance(block, Operation):
        return str(block.title(place))
    if block.op >= Op.SEND:
        return f"{_GROUPED[block.op]}(...)[{place}]"
    if block.op in (Op.EQUAL, Op.AT_MOST):
        sense = "==" if block.op == Op.EQUAL else "<="
        return f"({_element(block.operands[0], place, block.inputs, sense, depth + 1)})"
    forms = [each.taken(np.array([place])) for each in block.operands]
    texts = [_sum(form, block.inputs, depth + 1) for form in forms]
    if block.op in (Op.QUOTIENT, Op.REMAINDER):
        text = texts[0] if " " not in texts[0] else f"({texts[0]})"
        return f"({text} {'//' if block.op == Op.QUOTIENT else '%'} {number(block.params[place])})"
    if block.op not in (Op.PRODUCT, Op.POWER):
        name = {Op.MAXIMUM: "maximum(", Op.ABS: "abs(", Op.LOOKUP: "lookup(table, "}[block.op]
        return f"{name}{', '.join(texts)})"
    plain = [f.values.tolist() == [1] and not f.constants[0] for f in forms]
    texts = [text if bare else f"({text})" for text, bare in zip(texts, plain, strict=True)]
    if len(texts) > 1:
        return "*".join(texts)
    inner = getattr(_owner(forms[0].nodes[0], block.inputs), "op", None) if plain[0] else None
    base = f"({texts[0]})" if inner in (Op.PRODUCT, Op.POWER) else texts[0]
    return f"{base}**{number(2 if block.op == Op.PRODUCT else block.params[place])}"
