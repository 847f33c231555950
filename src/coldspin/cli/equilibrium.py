"""`coldspin sample` and `coldspin logz`."""

import math
from functools import partial
from typing import Annotated

import numpy as np
import typer

from .. import equilibrium
from .common import AsJson, Quiet, Seed, Workers, even_if_interrupted, show
from .source import Source

_MOST_SHOWN_VALUES = 1000

Exact = Annotated[
    bool | None,
    typer.Option("--exact/--estimate", help="Force a route; exact if cheap.", show_default=False),
]
TimeLimit = Annotated[float | None, typer.Option(metavar="SECONDS", help="For what is not exact.")]


def sample(
    source: Source,
    temperature: Annotated[float, typer.Option("--temperature", "-T", metavar="T")] = 1.0,
    samples: Annotated[
        int, typer.Option("--samples", "--num-samples", "-n", min=1, metavar="N")
    ] = 1000,
    exact: Exact = None,
    time_limit: TimeLimit = None,
    seed: Seed = None,
    workers: Workers = None,
    quiet: Quiet = False,
    as_json: AsJson = False,
) -> None:
    """Draw states from the Boltzmann distribution."""
    problem = source.read()
    draw = partial(equilibrium.sample, problem, temperature, num_samples=samples, exact=exact)
    run = partial(draw, time_limit=time_limit, seed=seed, workers=workers, progress=not quiet)
    with even_if_interrupted(run) as drawn:
        facts: dict[str, object] = {
            "samples": len(drawn.states),
            "temperature": drawn.temperature,
            "mean_energy": float(drawn.energies.mean()),
            "exact": drawn.exact,
            "converged": drawn.converged,
            "ess": round(drawn.ess, 1),
            "r_hat": round(drawn.r_hat, 4),
            "elapsed": drawn.elapsed if as_json else f"{drawn.elapsed:.3f} s",
            "seed": drawn.seed,
        }
        if as_json:
            facts |= {"energies": drawn.energies.tolist(), "states": drawn.states.tolist()}
        elif drawn.states.size <= _MOST_SHOWN_VALUES:
            facts["states"] = "".join(f"\n{' '.join(map(str, s))}" for s in drawn.states)
        else:
            facts["states"] = f"{drawn.states.size} values; --json prints them"
        show(facts, as_json)


def logz(
    source: Source,
    temperature: Annotated[
        list[float] | None,
        typer.Option("--temperature", "-T", metavar="T", help="1 by default. Repeat for a curve."),
    ] = None,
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
        figures = {
            "temperature": found.temperature,
            "value": found.value,
            "stderr": found.stderr,
            "log10": found.value / math.log(10),
        }
        facts: dict[str, object] = {}
        for name, figure in figures.items():
            text = " ".join(f"{number:.10g}" for number in np.ravel(figure))
            label = {"value": "ln Z", "stderr": "standard error", "log10": "log10 Z"}.get(
                name, name
            )
            facts[name if as_json else label] = np.asarray(figure).tolist() if as_json else text
        facts |= {
            "exact": found.exact,
            "converged": found.converged,
            "elapsed": found.elapsed if as_json else f"{found.elapsed:.3f} s",
            "seed": found.seed,
        }
        show(facts, as_json)
