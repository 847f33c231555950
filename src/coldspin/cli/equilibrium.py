"""The `coldspin sample`, `marginals` and `logz` commands."""

import math
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from .. import equilibrium
from ..checks import printable
from .common import AsJson, Quiet, Seed, Workers, even_if_interrupted, show
from .solve import check_outputs
from .source import Source

_MOST_SHOWN_VALUES, _MOST_SHOWN_MEANS = 1000, 20

Facts = dict[str, object]

Exact = Annotated[
    bool | None,
    typer.Option("--exact/--estimate", help="Force a route; exact if cheap.", show_default=False),
]
TimeLimit = Annotated[float | None, typer.Option(metavar="SECONDS", help="For what is not exact.")]


Temperatures = Annotated[
    list[float] | None,
    typer.Option("--temperature", "-T", metavar="T", help="1 by default. Repeat it for several."),
]


def _quality(found: Any, as_json: bool) -> Facts:
    facts = {"exact": found.exact, "converged": found.converged}
    if not isinstance(found, equilibrium.LogPartition):
        facts |= {"ess": round(found.ess, 1), "r_hat": round(found.r_hat, 4)}
    elapsed = found.elapsed if as_json else f"{found.elapsed:.3f} s"
    return facts | {"elapsed": elapsed, "seed": found.seed}


def _show_each(runs: list[Facts], as_json: bool) -> None:
    """Print each run's facts, as a single object in JSON."""
    if as_json and len(runs) > 1:
        return show({"runs": runs}, as_json)
    for number, facts in enumerate(runs):
        print(end="\n" * (number > 0))
        show(facts, as_json)


def _of_samples(drawn: equilibrium.Samples, as_json: bool) -> Facts:
    facts: Facts = {"samples": len(drawn.states), "temperature": drawn.temperature}
    for name, (value, stderr) in (
        ("mean_energy", drawn.mean_energy),
        ("heat_capacity", drawn.heat_capacity),
    ):
        shown = {name: f"{value:.6g} ± {stderr:.2g}"}
        facts |= {name: value, f"{name}_stderr": stderr} if as_json else shown
    facts |= _quality(drawn, as_json)
    means, errors = drawn.mean()
    if as_json:
        facts |= {"means": means.tolist(), "means_stderr": errors.tolist()}
        return facts | {"energies": drawn.energies.tolist(), "states": drawn.states.tolist()}
    if len(means) <= _MOST_SHOWN_MEANS:
        facts["means"] = "  ".join(map("{:.3g} ± {:.2g}".format, means, errors))
    if drawn.states.size <= _MOST_SHOWN_VALUES:
        return facts | {"states": "".join(f"\n{' '.join(map(str, s))}" for s in drawn.states)}
    return facts | {"states": f"{drawn.states.size} values; --json prints them"}


def sample(
    source: Source,
    temperature: Temperatures = None,
    samples: Annotated[
        int, typer.Option("--samples", "--num-samples", "-n", min=1, metavar="N")
    ] = 1000,
    exact: Exact = None,
    time_limit: TimeLimit = None,
    seed: Seed = None,
    workers: Workers = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw mean energy and heat capacity against T."),
    ] = None,
    quiet: Quiet = False,
    as_json: AsJson = False,
) -> None:
    """Draw states from the Boltzmann distribution, and average over them."""
    check_outputs(source.path, None, plot, None)
    problem, heat = source.read(), np.squeeze(temperature or 1.0)
    draw = partial(equilibrium.sample, problem, heat, num_samples=samples, exact=exact)
    run = partial(draw, time_limit=time_limit, seed=seed, workers=workers, progress=not quiet)
    with even_if_interrupted(run) as drawn:
        each = drawn if isinstance(drawn, list) else [drawn]
        _show_each([_of_samples(own, as_json) for own in each], as_json)
        if plot is not None:
            from ..plot.saving import save_observables  # Matplotlib is optional.

            save_observables(each, plot, source.path.name)


def _of_marginals(found: equilibrium.Marginals, as_json: bool) -> Facts:
    facts = {"temperature": found.temperature, **_quality(found, as_json)}
    labels = list(found.values)
    if as_json:
        return facts | {
            "labels": labels,
            "values": [list(found.values[label]) for label in labels],
            "probabilities": [found.probabilities[label].tolist() for label in labels],
            "stderr": [found.stderr[label].tolist() for label in labels],
        }
    lines, form = [], "{}: {:.6g}" if found.exact else "{}: {:.4f} ± {:.4f}"
    for label in labels:
        cells = map(
            form.format, found.values[label], found.probabilities[label], found.stderr[label]
        )
        lines.append("\n" + printable(f"{label}  {'  '.join(cells)}"))
    return facts | {"probabilities": "".join(lines)}


def marginals(
    source: Source,
    temperature: Temperatures = None,
    exact: Exact = None,
    tolerance: Annotated[
        float | None, typer.Option(metavar="ERROR", help="Of an estimate; 0.0025 by default.")
    ] = None,
    time_limit: TimeLimit = None,
    seed: Seed = None,
    workers: Workers = None,
    quiet: Quiet = False,
    as_json: AsJson = False,
) -> None:
    """Compute or estimate the probability of each value of each variable."""
    problem, heat = source.read(), np.squeeze(temperature or 1.0)
    compute = partial(equilibrium.marginals, problem, heat, exact=exact, tolerance=tolerance)
    run = partial(compute, time_limit=time_limit, seed=seed, workers=workers, progress=not quiet)
    with even_if_interrupted(run) as found:
        each = found if isinstance(found, list) else [found]
        _show_each([_of_marginals(own, as_json) for own in each], as_json)


def logz(
    source: Source,
    temperature: Temperatures = None,
    exact: Exact = None,
    time_limit: TimeLimit = None,
    seed: Seed = None,
    workers: Workers = None,
    quiet: Quiet = False,
    as_json: AsJson = False,
) -> None:
    """Compute or estimate the logarithm of the partition function."""
    problem, heat = source.read(), np.squeeze(temperature or 1.0)
    compute = partial(equilibrium.log_partition, problem, heat, exact=exact, seed=seed)
    run = partial(compute, time_limit=time_limit, workers=workers, progress=not quiet)
    with even_if_interrupted(run) as found:
        facts: Facts = {}
        for name, label, figure in (
            ("temperature", "temperature", found.temperature),
            ("value", "ln Z", found.value),
            ("stderr", "standard error", found.stderr),
            ("log10", "log10 Z", found.value / math.log(10)),
        ):
            text = " ".join(f"{number:.10g}" for number in np.ravel(figure))
            facts[name if as_json else label] = np.asarray(figure).tolist() if as_json else text
        show(facts | _quality(found, as_json), as_json)
