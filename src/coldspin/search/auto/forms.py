"""Which forms of a problem each kind of subsolver works on, given its structure and the limit."""

from dataclasses import replace
from functools import cached_property

from ... import costs
from ...analysis.covering import covering_view
from ...analysis.instance import Instance
from ...analysis.partitioning import partitioning_of
from ...analysis.recovery.linearisation import Linearised, linearised
from ...analysis.recovery.one_hot import constraints_in_bits
from ...analysis.recovery.reformulation import Reformulation
from ...analysis.recovery.signs import may_have_penalties
from ...analysis.recovery.smoothing import smoothed
from ...analysis.recovery.structure import Structure, structure_of
from ...analysis.subspace import as_written
from ...exact.cores import suits_cores
from ...exact.enumerator import scan_seconds
from ...exact.lowest import eliminated
from ...exact.meeting_search import suits_meeting
from ...exact.presolve import Presolved
from ...lcg.search import suits_learning
from ...mip.program import program_of
from ...runtime.clock import loaded
from ...runtime.run import Job
from .relaxing import promising_relaxation


class Settings:
    # Up to the first size, enumeration beats any search. Past the second it takes minutes.
    always_exhaustive, largest_exhaustive = 16, 36
    # The seconds that it may take in an untimed run, and its share of a time limit: about what a
    # search would take. Under constraints a search is slower, and it seldom meets an equality
    # with large weights at all.
    plain, constrained, equality = (0.01, 1 / 4), (0.1, 1 / 4), (5.0, 2.0)
    # Looking for structure may take this share of a time limit.
    analysis_share = 0.4
    # A larger graph is partitioned far better with coarse levels than without.
    largest_flat = 500
    # Annealing under constraints is slow to start. It joins other searches only with up to this
    # many units for each second, or this many without a time limit.
    units_per_second, most_untimed_units = 30_000, 10_000
    # With more rows, the relaxation of a cover takes long and says little.
    tallest_cover = 10_000
    # A linearised graph may have this many entries for each second. Multiplied out, it may have had
    # this many times more terms.
    entries_per_second, expansion = 40_000, 10


def is_enumerable(instance: Instance, limit: float | None) -> bool:
    """Tell whether visiting every state takes no longer than a search would."""
    n, constraints = instance.n, instance.constraints
    if instance.is_bits and not Settings.always_exhaustive < n <= Settings.largest_exhaustive:
        return n <= Settings.always_exhaustive
    seconds, share = Settings.constrained if constraints or instance.graph else Settings.plain
    if constraints and constraints.has_weighted_equality:
        seconds, share = Settings.equality
    allowed = seconds if limit is None else share * limit
    can_scan = instance.formula or instance.graph
    return bool(can_scan and instance.count * scan_seconds(instance) < allowed)


def _may_have_structure(instance: Instance, limit: float | None) -> bool:
    if instance.is_constrained:
        return True  # Annealing under constraints takes longer to start than looking does.
    seconds = costs.ANALYSIS + costs.ANALYSED_TERM * instance.model.num_terms
    has_time = limit is None or seconds <= Settings.analysis_share * limit
    return has_time and may_have_penalties(instance)


def _is_complete(form: Reformulation | None) -> bool:
    """Tell whether a form is a linear program with the objective and all rows."""
    program = form and form.has_energy and program_of(form.instance)
    return bool(program and program.is_complete)


class Forms:
    """The forms of a job's instance that are worth a search. Each is None if there is none."""

    def __init__(self, job: Job, relaxes: bool = True) -> None:
        self.instance, self.limit = instance, limit = job.instance, job.budget.time_limit
        self._stated = Reformulation(instance, is_exact=True)
        self._is_tiny = is_enumerable(instance, limit)
        settled = None if self._is_tiny else eliminated(instance, limit)
        self._is_tiny, seen = self._is_tiny or settled is not None, Structure()
        if not self._is_tiny and _may_have_structure(instance, limit):
            loaded("scipy.sparse.csgraph")
            seen = structure_of(instance)
        self._seen, self.cover = seen, seen.cover
        self.partition = None if seen.cover else seen.partition
        self.choices = None if instance.graph else seen.choices
        self.rows = None if seen.choices or seen.cover or seen.partition else seen.rows
        """Linear rows that have no further structure."""
        is_known = bool(self.choices or self.cover or self.partition or self.rows)
        parts = self.partition and partitioning_of(self.partition.instance)
        self._is_mesh = bool(parts and len(parts.sizes) > Settings.largest_flat)
        most = Settings.most_untimed_units if limit is None else limit * Settings.units_per_second
        is_slow = self._is_mesh or self.cover or (is_known and instance.n > most)
        recovered = seen.rows if seen.rows and seen.rows.found and not seen.choices else None
        self.whole: Reformulation | None = None
        """The instance itself, less what presolve has settled."""
        if not instance.is_constrained or not (is_slow or (instance.constraints and recovered)):
            self.whole = (
                (settled or self._stated) if self._is_tiny else Presolved(instance, job.budget).form
            )
        self.enumerated, self.annealed = list[Reformulation](), list[Reformulation]()
        for form in filter(None, [self.choices, None if is_slow else recovered, self.whole]):
            (self.enumerated if is_enumerable(form.instance, limit) else self.annealed).append(form)
        self.found = [*(seen.found if is_known else ()), *(self.whole.found if self.whole else ())]
        """What was recognised, in words."""
        if instance.graph and self.annealed and (guided := smoothed(instance.graph)):
            self.annealed.append(guided)
            self.found += guided.found
        self.relaxed = None if self._is_tiny or not relaxes else self._relaxed(job)
        """The way to the instance less a few parts that seem idle, and the forms of that."""

    def _relaxed(self, job: Job) -> "tuple[Reformulation, Forms] | None":
        needed = costs.ANALYSED_TERM * self.instance.model.num_terms / (self.limit or 1)
        is_late = job.budget.has_spent(Settings.analysis_share - needed)
        if is_late or (found := promising_relaxation(self.instance)) is None:
            return None
        (way, is_feasible), forms = found, Forms(replace(job, instance=found[0].instance), False)
        # HiGHS keeps to the whole for as long as it may prove a bound or a conflict there. But it
        # would be only on trial in a linearised whole, and the relaxation's searches need it.
        is_on_trial = self.linear and isinstance(self.linear.instance.graph, Linearised)
        may_bound = _is_complete(self.linear) and not (is_on_trial and forms.linear)
        may_prove = may_bound or (self.linear is not None and not is_feasible)
        (forms if may_prove else self).linear = None
        self.found += [*way.found, *forms.found]
        return way, forms

    @property
    def equalities(self) -> Reformulation | None:
        """Equalities that a local search would never hit."""
        rows = self._seen.rows
        return rows if rows and suits_meeting(rows.instance, self.limit) else None

    @property
    def clauses(self) -> Reformulation | None:
        """Hard and soft clauses for a SAT solver, unless they are a cover, on which it is weak."""
        suits = not (self._is_tiny or self.cover) and suits_cores(self.instance, self.limit)
        return self._stated if suits else None

    @property
    def learnt(self) -> Reformulation | None:
        """The graph for clause learning. An untimed run has none."""
        suits = self.limit and not self._is_tiny and suits_learning(self.instance)
        return self._stated if suits else None

    @property
    def learnt_bits(self) -> Reformulation | None:
        """The same for linear rows over bits, whose own searches need help only to be feasible."""
        instance, most = self.instance, (self.limit or 0) * Settings.entries_per_second
        is_small = (
            instance.constraints
            and len(instance.constraints.rows.values) + instance.model.num_terms <= most
        )
        written = as_written(instance) if is_small and not (self._is_tiny or self.cover) else None
        return written if written and suits_learning(written.instance) else None

    @cached_property
    def linear(self) -> Reformulation | None:
        """The form whose linear program goes to HiGHS."""
        covering = self.cover and covering_view(self.cover.instance).whole
        is_tall = covering and covering.matrix.shape[0] >= Settings.tallest_cover
        if self._is_tiny or self._is_mesh or is_tall:
            return None
        form = self._seen.stated or (None if self.instance.graph else self._seen.rows)
        form = self._with_program(form)
        return form if _is_complete(form) else self._linearised() or form

    def _linearised(self) -> Reformulation | None:
        """An untimed run needs none, as it asks HiGHS only for a feasible state."""
        instance, most = self.instance, (self.limit or 0) * Settings.entries_per_second
        is_small = instance.model.num_terms <= most * Settings.expansion**instance.is_bits
        written = as_written(instance) if instance.is_constrained and is_small else None
        graph = written and written.instance.graph
        form = linearised(graph) if graph else None
        if not (written and form and _is_complete(form) and form.instance.model.num_terms <= most):
            return None
        return written.then(form)._replace(is_exact=True)

    @property
    def constraints(self) -> Reformulation | None:
        """The form in which HiGHS looks for the cause, once nothing is known to be feasible."""
        loaded("scipy.sparse.csgraph")
        form = self._with_program(None if self.instance.graph else self._stated)
        return form and form._replace(has_energy=False)

    def _with_program(self, form: Reformulation | None) -> Reformulation | None:
        if form is None and not self.instance.is_constrained:
            return None
        graph = self.instance.graph
        form = form or (graph and constraints_in_bits(graph)) or self._stated
        program = program_of(form.instance)
        return form if program and (program.is_complete or form.is_exact) else None
