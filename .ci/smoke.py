"""Use each extra once. `make test-lowest` runs this on the oldest dependencies allowed."""

import subprocess
import sys
import tempfile
from pathlib import Path

import dimod
import networkx
import numpy as np
import pulp
from distributed import Client, LocalCluster
from scipy.optimize import LinearConstraint
from sklearn.model_selection import cross_val_score

import coldspin as cs
from coldspin.dimod import ColdspinSampler, SimulatedAnnealingSampler
from coldspin.learn import BoltzmannClassifier
from coldspin.pulp import COLDSPIN

ring = cs.Problem.from_maxcut(networkx.cycle_graph(50))
limited = cs.Problem.from_qubo(-np.eye(5)).subject_to(LinearConstraint(np.ones(5), ub=2))
assert cs.solve(limited).to_frame()["objective"][0] == -2
assert np.isclose(
    cs.log_partition(ring, 1).value, np.log(2**50 * (np.cosh(1) ** 50 + np.sinh(1) ** 50))
)

bqm = dimod.generators.ran_r(1, 10, seed=0)
lowest = dimod.ExactSolver().sample(bqm).first.energy
assert SimulatedAnnealingSampler().sample(bqm, num_reads=64, seed=0).first.energy == lowest
assert ColdspinSampler().sample_cqm(limited.to_dimod()).first.energy == -2

model = pulp.LpProblem("smoke")
model += model.add_variable("x", 2, 5, "Integer")
assert model.solve(COLDSPIN(msg=False)) == pulp.LpStatusOptimal

bits = np.random.default_rng(0).integers(2, size=(200, 4))
assert cross_val_score(BoltzmannClassifier(random_state=0), bits, bits[:, 0], cv=2).min() > 0.9

options = {"dashboard_address": "127.0.0.1:0", "host": "127.0.0.1", "protocol": "tcp"}
with LocalCluster(n_workers=1, processes=False, **options) as cluster, Client(cluster) as client:
    shared = cs.solve(ring, "annealing", seed=0, executor=client)
assert np.array_equal(shared.states, cs.solve(ring, "annealing", seed=0).states)

with tempfile.TemporaryDirectory() as folder:
    command, picture = [sys.executable, "-m", "coldspin", "solve"], Path(folder, "run.png")
    subprocess.run([*command, "examples/torus.mc", "--quiet", "--plot", picture], check=True)
    assert picture.stat().st_size
    assert "Missing argument" in subprocess.run(command, capture_output=True, text=True).stderr
    assert "--time-limit" in subprocess.check_output([*command, "--help"], text=True)
