"""A parsed FlatZinc model as a formulation."""

from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from itertools import pairwise, product
from typing import Any

import numpy as np

from ...checks import shown
from ...errors import InputError
from ...expression.counting import all_different
from ...expression.domains import Kind
from ...expression.expression import Expression
from ...expression.scalars import Scalar, total
from ...expression.variables import MAX_VALUE
from ...problem.algebraic.building import distinct
from ...problem.formulation import Formulation, Rows
from ..text import error_at
from .arrangements import as_permutation, successors
from .builder import Builder
from .builtins import BUILTINS
from .definitions import add_implied, declared, in_order, inputs_of
from .domains import domain_of, ends_of
from .globals import GLOBALS
from .parser import DOMAINS, Call, Model, Output, Variable
from .statements import Arrangement, Equation, Relation, Stated, Statement, variables_in

_PREDICATES = BUILTINS | GLOBALS
_TYPES: dict[str, Any] = {
    "x": int | float | Variable,
    "n": int | float,
    "t": int | float,
    "i": int,
    "s": DOMAINS,
}


_MISFIT = "its arguments are not of the number and types that it takes."


class Settings:
    # A domain with fewer values than this share of its range is a choice from a list.
    least_density = 0.75
    # A linear model keeps its sums written out, unless their copies would have more terms.
    most_copied = 10_000


def labels_of(output: Output) -> Iterator[Hashable]:
    return iter([output.name]) if output.axes is None else product([output.name], *output.axes)


class _Arguments:
    """The checks of arguments. Many constraints share one long array, so each is checked once."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, int], Any] = {}

    def checked(self, letter: str, argument: Any) -> Any:
        if letter.islower():
            if isinstance(argument, _TYPES[letter]):
                return argument
        elif (known := self._known.get(key := (letter, id(argument)))) is not None:
            return known
        elif type(argument) is list and all(
            isinstance(item, _TYPES[letter.lower()]) for item in argument
        ):
            self._known[key] = np.array(argument, float) if letter == "T" else argument
            return self._known[key]
        raise InputError(_MISFIT)


def _parts(call: Call, checks: _Arguments) -> list[Stated]:
    name, arguments = call.name, call.arguments
    if name == "bool_xor" and len(arguments) == 2:
        name = "bool_not"
    if name not in _PREDICATES:
        raise InputError(
            "coldspin does not have this constraint. Floats must be linear, and global constraints "
            "must come through coldspin's solver library."
        )
    letters, function = _PREDICATES[name]
    if len(letters) != len(arguments):
        raise InputError(_MISFIT)
    return [(part, call) for part in function(*map(checks.checked, letters, arguments))]


class Translation:
    def __init__(self, model: Model) -> None:
        self._model, self._builder, self._values = model, Builder(), dict[Variable, Scalar]()
        self._parts, self._labels = list[Stated](), dict[Variable, Hashable]()
        self._call: Call | None = None
        for output in model.outputs:
            for label, item in zip(labels_of(output), output.items, strict=True):
                if isinstance(item, Variable):
                    self._labels.setdefault(item, label)
        checks = _Arguments()
        with self._blaming():
            for self._call in model.constraints:
                self._parts += _parts(self._call, checks)
            self._translate()
        self._builder.declare_decisions()

    @contextmanager
    def _blaming(self) -> Iterator[None]:
        try:
            yield
        except (InputError, OverflowError) as error:
            assert self._call is not None
            cause = error if isinstance(error, InputError) else "its numbers are too large."
            raise error_at(self._call.line, f"{shown(self._call.name)}: {cause}") from None

    def _enter(self, call: Call) -> None:
        self._call, self._builder.source = call, f"{call.name} on line {call.line}"

    def _label(self, variable: Variable) -> Hashable:
        return self._labels.get(variable, variable.name)

    def _translate(self) -> None:
        model, parts, builder = self._model, self._parts, self._builder
        searched = {
            variable: rank
            for rank, variable in enumerate(dict.fromkeys(variables_in(model.annotations)))
        }
        defined = declared(parts)
        done = self._arrange(defined)
        add_implied(defined, parts, self._values, searched, model.objective)
        defined = in_order(defined, parts)
        uses, amounts = Counter[Variable](), set[Variable]()
        for part, call in parts:
            uses.update(
                own := list(
                    variables_in(part.items) if isinstance(part, Arrangement) else inputs_of(part)
                )
            )
            if not isinstance(part, Arrangement) and call.name.startswith(
                ("int_l", "int_t", "int_m", "fzn_cum", "fzn_dis")
            ):
                amounts.update(own)
        for variable in dict.fromkeys([*model.variables, *uses]):
            if variable not in defined and variable not in self._values:
                self._decide(variable, searched.get(variable, len(searched)), variable in amounts)
        is_linear = all(call.name in _LINEAR for _, call in parts)
        for variable, number in defined.items():
            part, call = parts[number]
            self._enter(call)
            form = self._solved(part, variable)
            copies = uses[variable] - isinstance(part, Equation)
            is_shared = copies * len(form.terms) > Settings.most_copied if is_linear else copies > 1
            is_kept = is_shared and len(form.terms) > 1 and variable is not model.objective
            self._define(variable, builder.kept(form) if is_kept else form)
        for number in sorted(set(range(len(parts))).difference(defined.values(), done)):
            self._enter(parts[number][1])
            self._state(parts[number][0])

    def _arrange(self, defined: dict[Variable, int]) -> set[int]:
        """Give values to the variables of circuits and permutations. Return the parts so kept."""
        done, builder = set[int](), self._builder
        own = [
            (k, part, call)
            for k, (part, call) in enumerate(self._parts)
            if isinstance(part, Arrangement)
        ]
        for number, part, call in sorted(own, key=lambda each: each[1].first is None):
            self._enter(call)
            if part.first is not None:
                done.add(number)
                for item, form in zip(part.items, successors(builder, part), strict=True):
                    if (
                        isinstance(item, Variable)
                        and item not in self._values
                        and item not in defined
                    ):
                        self._define(item, form)
                    else:
                        self._parts.append((Statement(lambda _, form=form: form, (), item), call))
            elif not any(item in self._values or item in defined for item in part.items):
                for variable, form in as_permutation(builder, part.items, self._label).items():
                    self._define(variable, form)
                    done.add(number)
        return done

    def _decide(self, variable: Variable, rank: int, is_amount: bool) -> None:
        builder, domain, label = self._builder, domain_of(variable), self._label(variable)
        self._enter(Call(variable.name or "row of a table", [], variable.line))
        lower, upper = ends_of(domain)
        if lower >= upper:
            form = Scalar((), lower)
        elif variable.kind == "float":
            form = builder.decision(label, Kind.CONTINUOUS, lower, upper, None, rank)
        elif max(-lower, upper) > MAX_VALUE:
            raise InputError(f"nothing defines it, so its bounds must be within {MAX_VALUE:,}.")
        elif (lower, upper) == (0, 1):
            form = builder.decision(label, Kind.BINARY, 0, 1, None, rank)
        else:
            is_sparse = len(domain) < Settings.least_density * (upper - lower + 1)
            values = sorted(domain) if is_sparse else range(int(lower), int(upper) + 1)
            if is_sparse or (not is_amount and len(values) < Settings.most_copied):
                kind = Kind.INTEGER if is_amount else Kind.CATEGORY
                form = builder.decision(label, kind, 0, len(values) - 1, values, rank)  # type: ignore[arg-type]
            else:
                form = builder.decision(label, Kind.INTEGER, lower, upper, None, rank)
            if variable.domain is None:
                builder.unbounded[form.terms[0][0]] = variable.name
            if is_sparse:
                self._values[variable] = form
                return
        self._define(variable, form)

    def _define(self, variable: Variable, form: Scalar) -> None:
        builder, source = self._builder, self._builder.source
        if variable.kind != "float" and not builder.is_whole(form):
            raise InputError(f"it gives {shown(variable.name)} a value that may not be whole.")
        if variable.domain is not None:
            low, high = builder.bounds(form)
            # Otherwise a chain of definitions could let the bounds grow without end.
            is_wild = (
                variable.kind != "float"
                and max(-low, high) > MAX_VALUE
                and variable is not self._model.objective
            )
            form, builder.source = (
                builder.kept(form) if is_wild else form,
                f"domain of {variable.name}",
            )
            builder.require(builder.membership(form, variable.domain))
            if is_wild or variable.kind == "bool":
                form = builder.clipped(form, *ends_of(variable.domain))
        self._values[variable], builder.source = form, source

    def _value(self, given: Any) -> Any:
        """Replace variables and numbers by forms, in lists too. Tuples and arrays stay data."""
        if type(given) is Variable:
            return self._values[given]
        if type(given) is list:
            return list(map(self._value, given))
        return Scalar((), given) if isinstance(given, int | float) else given

    def _evaluated(self, part: Statement) -> Scalar | Relation | None:
        return part.function(self._builder, *map(self._value, part.arguments))

    def _solved(self, part: Any, variable: Variable) -> Scalar:
        if isinstance(part, Equation):
            pairs = list(zip(part.items, part.weights, strict=True))
            own = sum(weight for item, weight in pairs if item is variable)
            others = [(item, -weight / own) for item, weight in pairs if item is not variable]
            return total([self._value(item) for item, _ in others], [w for _, w in others]).plus(
                part.constant / own
            )
        found = self._evaluated(part)
        assert found is not None
        return self._builder.truth(found) if isinstance(found, Relation) else found

    def _state(self, part: Statement | Equation | Arrangement) -> None:
        builder = self._builder
        if isinstance(part, Arrangement):
            builder.spend(len(part.items) ** 2 / 2)
            forms = [builder.kept(self._value(item)) for item in part.items]
            builder.wholes.append((all_different, [forms], builder.source))
        elif isinstance(part, Equation):
            form = total(map(self._value, part.items), part.weights)
            builder.require(Relation(form, part.constant, part.constant))
        elif (found := self._evaluated(part)) is not None:
            result = self._value(part.result)
            if isinstance(found, Relation) and not result.terms and result.constant in (0, 1):
                builder.require(found._replace(is_denied=found.is_denied == result.constant))
            else:
                form = builder.truth(found) if isinstance(found, Relation) else found
                builder.require(Relation(form.minus(result), 0, 0))

    def formulation(self, maximize: bool) -> Formulation:
        builder = self._builder
        forms = [self._value(self._model.objective), *(row.form for row, _ in builder.rows)]
        vector = builder.vector(
            forms + [form for _, own, _ in builder.wholes for each in own for form in each]
        )
        names = distinct([source for *_, source in [*builder.rows, *builder.wholes]])
        lower, upper = np.array([row[1:3] for row, _ in builder.rows], float).reshape(-1, 2).T
        rows, place = (
            Rows(vector[1 : len(forms)], lower, upper, None, names[: len(forms) - 1]),
            len(forms),
        )
        wholes = {}
        for (function, own, _), name in zip(builder.wholes, names[len(forms) - 1 :], strict=True):
            cuts = place + np.cumsum([0, *map(len, own)])
            wholes[name], place = (
                function(*(vector[a:b] for a, b in pairwise(cuts))),
                cuts[-1],
            )
        return Formulation.of(vector[0], maximize).subject_to([rows], wholes)

    def shown(self) -> Expression:
        """Return the items of all outputs, end to end."""
        return self._builder.vector(
            [self._value(item) for output in self._model.outputs for item in output.items]
        )


_LINEAR = {
    *(
        f"{kind}{lin}_{sense}"
        for kind in ("int", "bool", "float")
        for lin in ("", "_lin")
        for sense in ("eq", "le", "lt")
    ),
    *("bool2int", "int2float", "bool_not", "bool_clause", "set_in", "int_plus", "float_plus"),
}
