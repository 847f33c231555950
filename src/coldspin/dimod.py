"""Samplers that offer coldspin through dimod's interface."""

import inspect
import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np

from .arrays import Array
from .checks import choice, positive_number, shown, whole_number
from .errors import InputError, WrongType
from .extras import require
from .ising.small import Small
from .problem import Problem
from .problem.frames import is_frame, is_series
from .problem.problem import read_vectors
from .result import Result
from .runtime.clock import Clock
from .runtime.run import MAX_READS, check_reads, checked_seed
from .runtime.workers import thread_count
from .schedule import Tabulated
from .search import METHODS, Annealing, solve

dimod = require("dimod")

__all__ = ["ColdspinSampler", "Neal", "SimulatedAnnealingSampler"]

_SCHEDULE_TYPES = "linear", "geometric", "custom"
DEFAULT_SWEEPS = 1000
_MOST_BETAS = 10**8
_LARGEST_BLOCK = 128


class SimulatedAnnealingSampler(dimod.Sampler, dimod.Initialized):  # type: ignore[name-defined,misc]
    """A drop-in for the class of this name in dwave-samplers and neal."""

    parameters: Any = None
    properties: Any = None

    def __init__(self) -> None:
        names = list(inspect.signature(self.sample).parameters)[1:-1]
        self.parameters = {name: [] for name in names}
        self.parameters["beta_schedule_type"] = ["beta_schedule_options"]
        self.properties = {"beta_schedule_options": _SCHEDULE_TYPES}

    def sample(
        self,
        bqm: Any,
        beta_range: Any = None,
        num_reads: int | None = None,
        num_sweeps: int | None = None,
        num_sweeps_per_beta: int = 1,
        beta_schedule_type: str = "geometric",
        seed: int | None = None,
        interrupt_function: Callable[[], object] | None = None,
        beta_schedule: Any = None,
        initial_states: Any = None,
        initial_states_generator: str = "random",
        randomize_order: bool = False,
        proposal_acceptance_criteria: str = "Metropolis",
        time_limit: float | None = None,
        workers: int | None = None,
        **kwargs: Any,
    ) -> Any:
        """Return each read's end state, in order. Keywords mean what they do in dwave-samplers.

        With `time_limit` and no `num_sweeps`, the anneal is fitted to the time. `workers` is the
        number of threads. `interrupt_function` is called between blocks of 1, 2, 4 and up to 128
        reads.
        """
        stamps, clock = [time.perf_counter_ns()], Clock()
        self.remove_unknown_kwargs(**kwargs)
        if interrupt_function and not callable(interrupt_function):
            raise WrongType("interrupt_function must be a function.")
        if time_limit is not None:
            time_limit = positive_number("time_limit", time_limit)
        seed = checked_seed(None) % 2**31 if seed is None else _count("seed", seed, 0, 2**32 - 1)
        if not isinstance(bqm, dimod.BinaryQuadraticModel):
            raise WrongType(f"bqm must be a BinaryQuadraticModel, not {shown(bqm)}.")
        reads, starts, order = 1, None, None
        if num_reads is not None:
            check_reads(reads := _count("num_reads", num_reads, 1, MAX_READS), len(bqm.variables))
        if initial_states is not None or initial_states_generator != "random":
            given = _as_samples(initial_states), initial_states_generator, num_reads, seed
            parsed = self.parse_initial_states(bqm, *given).initial_states
            starts, order, reads = parsed.record.sample, list(parsed.variables), len(parsed)
        # dwave-samplers sweeps in the order of the start states: by label, if the labels sort.
        vectors = bqm.to_numpy_vectors(order, return_labels=True)
        problem = partial(read_vectors, bqm, vectors)

        hold = _count("num_sweeps_per_beta", num_sweeps_per_beta, 1)
        sweeps = None if num_sweeps is None else _count("num_sweeps", num_sweeps, 0)
        if sweeps is not None and sweeps % hold:
            raise InputError(f"num_sweeps={sweeps} must divide by num_sweeps_per_beta={hold}.")
        if beta_schedule is None and sweeps is None and (time_limit is None or interrupt_function):
            sweeps = DEFAULT_SWEEPS
        count = DEFAULT_SWEEPS if sweeps is None else sweeps // hold
        betas = _betas(problem, beta_schedule_type, beta_range, beta_schedule, count)
        if beta_schedule is not None and betas is not None:
            if sweeps not in (None, len(betas) * hold):
                raise InputError("num_sweeps must be None, or agree with beta_schedule.")
            sweeps = len(betas) * hold
        listed = 1 / betas.clip(1e-300, 1e300) if betas is not None and len(betas) else None
        rule: Any = str(proposal_acceptance_criteria).lower()
        choice("proposal_acceptance_criteria", rule, ("metropolis", "gibbs"))

        stamps.append(time.perf_counter_ns())
        plain = starts is None and not (randomize_order or interrupt_function or time_limit)
        if plain and sweeps and (small := _small(bqm, vectors, reads * sweeps)):
            thread_count(1 if workers is None else workers)  # It needs none, but checks the value.
            listed = small.temperatures(count) if listed is None else listed
            spins = small.anneal(listed.repeat(hold), rule == "gibbs", reads, seed)
            states, ends = spins if bqm.vartype is dimod.SPIN else (spins + 1) >> 1, listed[[0, -1]]
            energies = bqm.energies((states, vectors.labels), dtype=np.float64)
        else:
            schedule = None if listed is None else Tabulated(listed)
            visits: Any = "random" if randomize_order else "sweep"
            method = Annealing(sweeps, schedule, visits, rule, hold, pair_moves=False)
            run = partial(solve, problem(), method, workers=workers)
            results = [*_in_blocks(run, reads, starts, seed, interrupt_function, time_limit, clock)]
            states, energies = map(np.concatenate, zip(*map(_in_read_order, results), strict=True))
            ends = (results[0].schedule or Tabulated([1])).temperatures(2)
        stamps.append(time.perf_counter_ns())

        if beta_range is None and beta_schedule is None:
            beta_range = (1 / ends).tolist()
        info = {"beta_range": beta_range, "beta_schedule_type": beta_schedule_type}
        samples = _sample_set(states, energies, vectors.labels, info, bqm.vartype)
        spans = (after - before for before, after in pairwise([*stamps, time.perf_counter_ns()]))
        stages = "preprocessing_ns", "sampling_ns", "postprocessing_ns"
        samples.info["timing"] = dict(zip(stages, spans, strict=True))
        return samples


Neal = SimulatedAnnealingSampler


def _count(name: str, value: Any, least: int, most: int | None = None) -> int:
    if not isinstance(value, Integral):
        raise WrongType(f"{name} must be a whole number, not {shown(value)}.")
    return whole_number(name, int(value), least, most)


def _betas(
    problem: Callable[[], Problem], kind: str, ends: Any, listed: Any, count: int
) -> Array | None:
    """Return the inverse temperatures, or None for automatic ones."""
    if (choice("beta_schedule_type", kind, _SCHEDULE_TYPES) == "custom") != (listed is not None):
        raise InputError('beta_schedule and beta_schedule_type="custom" go together.')
    if ends is not None and len(ends := _not_negative("beta_range", ends)) != 2:
        raise InputError(f"beta_range must be a pair of numbers, not {shown(ends.tolist())}.")
    if listed is not None:
        betas = _not_negative("beta_schedule", listed)
        if ends is not None and ends.tolist() != [*betas[:1], *betas[-1:]]:
            raise InputError("beta_range must be None, or agree with the ends of beta_schedule.")
        return betas
    if ends is None and kind == "geometric":
        return None
    if ends is None:
        automatic = solve(problem(), Annealing(0, pair_moves=False), num_reads=1).schedule
        assert automatic is not None
        ends = 1 / automatic.temperatures(2)
    if count == 1:
        return np.array(ends[1:])
    if not np.isfinite(ends).all() or (kind == "geometric" and not ends.all()):
        raise InputError(f"A {kind} schedule cannot have the beta_range {ends.tolist()}.")
    spaced = np.linspace if kind == "linear" else np.geomspace
    return np.array(spaced(ends[0], ends[1], min(count, _MOST_BETAS)))


def _not_negative(name: str, given: Any) -> Array:
    try:
        values = np.array(given, np.float64)
    except (TypeError, ValueError):
        values = np.array(np.nan)
    if values.ndim != 1 or not (values >= 0).all():
        raise InputError(f"{name} must list numbers that are not negative, not {shown(given)}.")
    return values


def _small(bqm: Any, vectors: Any, sweeps: int) -> Small | None:
    if not math.isfinite(vectors.offset):
        return None  # The general path names the fault.
    return Small.of(vectors.linear_biases, vectors.quadratic, bqm.vartype is dimod.SPIN, sweeps)


def _in_blocks(
    run: Callable[..., Result],
    reads: int,
    starts: Array | None,
    seed: int,
    interrupt_function: Callable[[], object] | None,
    time_limit: float | None,
    clock: Clock,
) -> Iterator[Result]:
    """Run all reads at once or, if they may be interrupted, in blocks that grow."""
    first = 0
    while first < reads:
        end = min(first + min(first + 1, _LARGEST_BLOCK), reads) if interrupt_function else reads
        yield run(
            num_reads=end - first,
            initial_states=None if starts is None else starts[first:end],
            seed=seed + 2**32 * first,
            time_limit=time_limit and max(time_limit - clock.elapsed, 1e-6),
        )
        if _stops(interrupt_function) or clock.elapsed >= (time_limit or np.inf):
            return
        first = end


def _stops(interrupt_function: Callable[[], object] | None) -> bool:
    try:
        return bool(interrupt_function and interrupt_function())
    except Exception:  # dwave-samplers takes any exception as a request to stop.
        return True


def _in_read_order(result: Result) -> tuple[Array, Array]:
    order = result.read_numbers.argsort()
    return result.states[order], result.energies[order].astype(np.float64)


def _sample_set(states: Array, energies: Array, labels: Any, info: Any, vartype: Any) -> Any:
    """Build a SampleSet directly: `from_samples` would sort and visit every label again."""
    n = len(labels)
    columns = [("sample", states.dtype, (n,)), ("energy", float), ("num_occurrences", int)]
    record = np.empty(len(states), (np.record, columns))
    record["sample"], record["energy"], record["num_occurrences"] = states, energies, 1
    numbered = set(map(type, labels)) == {int} and list(labels) == list(range(n))
    return dimod.SampleSet(
        record.view(np.recarray), range(n) if numbered else labels, info, vartype
    )


def _as_samples(given: Any) -> Any:
    """Pair a pandas object's values with its labels, or dimod would read it by position."""
    if is_series(given) or is_frame(given):
        return np.array(given, ndmin=2), list(given.keys())
    return given


def _columns(samples: Any, problem: Problem) -> Array:
    """Convert anything that dimod takes as samples to the problem's order and vartype."""
    states, labels = dimod.as_samples(_as_samples(samples))
    kept = [k for k, label in enumerate(labels) if label not in problem.variables.eliminated]
    states, labels = np.asarray(states)[:, kept], [labels[k] for k in kept]
    if len(labels) != problem.n:
        raise InputError(f"initial_states has {len(labels)} variables, not {problem.n}.")
    two_valued = isinstance(samples, dimod.SampleSet) and samples.vartype.name in ("SPIN", "BINARY")
    if two_valued and problem.vartype in ("spin", "binary"):
        states = np.where(states > 0, 1, -1 if problem.vartype == "spin" else 0)
    return np.asarray(states)[:, problem.variables.columns(labels, "initial_states").argsort()]


class ColdspinSampler(dimod.Sampler, dimod.PolySampler):  # type: ignore[name-defined,misc]
    """A dimod sampler that runs `coldspin.solve`. Every method takes the keywords of `solve`.

    The rows come best first, and include the best state seen.
    """

    parameters: Any = None
    properties: Any = None

    def __init__(self) -> None:
        self.parameters = {name: [] for name in list(inspect.signature(solve).parameters)[1:]}
        self.parameters["method"] = ["methods"]
        self.properties = {"methods": tuple(METHODS)}

    def sample(self, bqm: Any, **options: Any) -> Any:
        """Solve a BinaryQuadraticModel or a QuadraticModel."""
        samples, energies, info = self._solve(bqm, options)
        # The latter has a type for each variable, and dimod calls such samples integers.
        vartype = "INTEGER" if isinstance(bqm, dimod.QuadraticModel) else bqm.vartype
        return dimod.SampleSet.from_samples(samples, vartype, energies, info)

    def sample_poly(self, polynomial: Any, **options: Any) -> Any:
        """Solve a BinaryPolynomial."""
        return ColdspinSampler.sample(self, polynomial, **options)

    def sample_cqm(self, cqm: Any, **options: Any) -> Any:
        """Solve a ConstrainedQuadraticModel. The rows have `is_feasible` and `is_satisfied`."""
        samples, _, info = self._solve(cqm, options)
        found = dimod.SampleSet.from_samples_cqm(samples, cqm)
        found.info.update(info)
        return found

    def sample_dqm(self, dqm: Any, **options: Any) -> Any:
        """Solve a DiscreteQuadraticModel. A sample has the number of each variable's case."""
        samples, energies, info = self._solve(dqm, options)
        return dimod.SampleSet.from_samples(samples, "DISCRETE", energies, info)

    def _solve(self, model: Any, options: dict[str, Any]) -> tuple[Any, Array, dict[str, Any]]:
        problem, options = Problem.from_dimod(model), self.remove_unknown_kwargs(**options)
        if options.get("initial_states") is not None:
            options["initial_states"] = _columns(options["initial_states"], problem)
        result = solve(problem, **options)
        states, energies = result.states, result.energies.astype(np.float64)
        if not np.array_equal(states[:1], result.state[None]):
            states = np.vstack([result.state, states[:-1]])
            energies = np.append(float(result.energy), energies[:-1])
        facts = "stop_reason", "proven_optimal", "bound", "gap", "stages", "elapsed", "seed"
        if eliminated := list(problem.variables.eliminated):
            values = [list(problem.variables.eliminated_values(row).values()) for row in states]
            states = np.hstack([states, values])
        labels = [*problem.labels, *eliminated]
        return (states, labels), energies, {n: getattr(result, n) for n in facts}
