"""Tables on the dimod adapter, the file readers and a Dask cluster."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from distributed import Client, LocalCluster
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


def cluster(instances: Instances) -> Iterator[tuple]:
    yield "30 s", "sweeps on two threads", "on two Dask workers", "share", "objectives"
    options = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    options |= {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    name = instances.names(("G63",))[0]
    for method in "annealing", "auto":
        solve = partial(cs.solve, instances[name], method, time_limit=30, workers=2, seed=1)
        local = solve()
        with LocalCluster(**options) as workers, Client(workers) as client:
            remote = solve(executor=client)
        sweeps = local.num_sweeps, remote.num_sweeps
        objectives = f"{local.objective} and {remote.objective}"
        yield f"{name}, {method}", *sweeps, f"{sweeps[1] / sweeps[0]:.0%}", objectives
