"""Tables on the dimod adapter and the file readers."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from dwave.samplers import SimulatedAnnealingSampler as Theirs

import coldspin as cs
from coldspin.dimod import SimulatedAnnealingSampler as Ours

from .annealing import mean_with_error
from .instances import Instances
from .peers import best_time


def adapter(instances: Instances) -> Iterator[tuple]:
    yield "`sample(bqm, num_reads=100)`", "ms", "times faster", "mean energy", "dwave-samplers'"
    for name in instances.names(("G22",))[:1]:
        bqm = instances[name].to_dimod()

        def energies(sampler, model=bqm, **options):
            return sampler().sample(model, num_reads=100, seed=1, **options).record.energy

        theirs = best_time(partial(energies, Theirs))
        energies(Ours)  # Compiles.
        for label, workers in (name, None), (f"{name}, one thread", 1):
            ours = best_time(partial(energies, Ours, workers=workers))
            means = mean_with_error(ours.energies), mean_with_error(theirs.energies)
            yield (
                label,
                f"{1000 * ours.seconds:.0f}",
                f"{theirs.seconds / ours.seconds:.0f}",
                *means,
            )


def reading(instances: Instances) -> Iterator[tuple]:
    yield "file", "`read`, s", "`numpy.loadtxt`, s", "ratio"
    with tempfile.TemporaryDirectory() as folder:
        for name in instances.names(("K2000",))[:1]:
            cs.write(instances[name], plain := Path(folder) / f"{name}.mc")
            for path in plain, instances.path(name):
                calls = partial(cs.read, path, "maxcut"), partial(np.loadtxt, path, skiprows=1)
                ours, theirs = (best_time(call, 2).seconds for call in calls)
                yield path.name, f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.2f}"
