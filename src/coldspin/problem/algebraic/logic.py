"""Indicators, ordered sets and extrema with no new variables: over bits, as linear rows."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping

from ...expression.expression import Comparison, Expression, as_expression
from ...expression.tolerance import settled
from .elimination import Elimination
from .model import Extremum, Gap, Name, OrderedSet, Row, exact, plain


def indicator_rows(row: Row, bounds: Mapping[Name, tuple[float, float]]) -> list[Row]:
    """Make an indicator linear: if its condition fails, each bound gives way as far as needed."""
    assert row.condition is not None
    (switch, on), rows = row.condition, []
    for sign, bound in (1, exact(row.upper)), (-1, -exact(row.lower)):
        terms = {name: sign * value for name, value in row.terms.items()}
        values = [exact(value) for value in terms.values()]
        reach = [[exact(value) * end for end in bounds[name]] for name, value in terms.items()]
        # Any bound below the least sum says the same, and a huge one would swamp the row.
        bound = max(bound, sum(map(min, reach)) - 1)
        if all(isinstance(value, int) for value in values) and math.isfinite(bound):
            bound = math.floor(settled(plain(bound)))
        if (room := sum(map(max, reach)) - bound) > 0:
            terms[switch] = plain(exact(terms.get(switch, 0)) + (room if on else -room))
            rows.append(Row(row.name, terms, -math.inf, bound + on * room))
    return rows


def set_rows(ordered: OrderedSet) -> list[Row]:
    name, kind, members = ordered
    rows = [Row(name, dict.fromkeys(members[k::kind], 1), -math.inf, 1) for k in range(kind)]
    if kind == 2:
        # One even and one odd place may be taken. If both are, they differ by at most 1.
        n = len(members)
        for sign in 1, -1:
            terms: dict[str, float] = {
                member: n + sign * (-k if k % 2 else k) for k, member in enumerate(members)
            }
            rows.append(Row(name, terms, -math.inf, 2 * n + 1))
    return rows


def extremum_rows(extremum: Extremum) -> list[Row]:
    name, largest, result, operands, constants, _ = extremum
    count, terms = len(operands), dict[str, float](Counter(operands))
    constant = max([0, *constants]) if largest else min([1, *constants])
    if constant == largest:  # It decides the result alone.
        return [Row(name, {result: 1}, constant, constant)]
    terms[result] = terms.get(result, 0) - count
    rows = [Row(name, terms, 1 - count, 0) if largest else Row(name, terms, 0, count - 1)]
    if constant not in (0, 1):
        bounds = (constant, math.inf) if largest else (-math.inf, constant)
        rows.append(Row(name, {result: 1}, *bounds))
    return rows


def comparisons(
    x: Expression, elimination: Elimination, named: Mapping[Name, Row | OrderedSet | Extremum | Gap]
) -> Iterator[Comparison]:
    """Yield comparisons for the logic that is not over bits. `x` has the columns' variables."""

    def value(name: Name) -> Expression:
        column = elimination.columns.get(name)
        return as_expression(plain(elimination.value(name))) if column is None else x[column]

    for name, statement in named.items():
        if isinstance(statement, Gap):
            own = value(statement.variable)
            yield ((own <= statement.lower) | (own >= statement.upper)).named([name])
        elif isinstance(statement, Row):
            assert statement.condition is not None
            total = as_expression([k * value(each) for each, k in statement.terms.items()]).sum()
            kept = (total >= float(statement.lower)) & (total <= float(statement.upper))
            is_on = value(statement.condition[0]) == statement.condition[1]
            yield (is_on <= kept).named([name])
        elif isinstance(statement, Extremum):
            finite = filter(math.isfinite, statement.constants)
            operands = as_expression([*map(value, statement.operands), *finite])
            wanted = operands.max() if statement.largest else operands.min()
            yield (value(statement.result) == wanted).named([name])
        else:
            used = 1 * (as_expression(list(map(value, statement.members))) != 0)
            count = used.sum()
            if statement.kind == 2:  # Two neighbours count as one, and three as more.
                count = count - (used[1:] * used[:-1]).max() if len(used) > 1 else count
            yield (count <= 1).named([name])
