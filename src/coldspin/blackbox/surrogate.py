"""Search with few calls: fit a model to the answers so far, anneal the model, and ask about the
state with the highest expected improvement. BOCS and FMQA work in this way."""

import numpy as np
import scipy

from ..arrays import Array
from ..errors import InputError
from ..runtime.answers import Asked
from ..runtime.oracle import as_energy
from ..runtime.run import Job
from ..runtime.steps import Progress, Stepper, Until, Work
from .encoding import Encoding
from .regression import Draw, Regression


class Settings:
    # Calls, without a limit on them or on time.
    calls = 300
    # Random states come first: this many, or this share of the calls if that is fewer.
    opening, opening_share = 12, 1 / 4
    # A fit costs the cube of its rows, so it takes the best and the latest of them, and serves one
    # more call for each so many.
    most_rows, rows_for_call = 600, 100
    most_features = 20_000
    # The anneal keeps a population, whose members each propose some moves at each temperature.
    # Temperatures are shares of the spread of the first proposals' values.
    population, proposals = 32, 4
    temperatures = np.geomspace(0.5, 0.05, 8)
    # The best known states that it starts from, beside those that the last anneal ended in.
    elite = 8
    # The states whose uncertainty is worked out, which costs far more than their value.
    finalists = 96
    # The anneal is of a function drawn from the model, at this share of its distance from the mean.
    daring = 0.5
    # A model that has stopped gaining is too sure of itself. Its doubts grow by their first size
    # with each so many calls since it gained this share of the values' spread, and then start over.
    stall, gain, cycle = 10, 0.1, 60
    # Values are cut off at this many times a random state's distance above the best, or a failure
    # scored as 1e9 would be all that the model fits. Most random states may fail, so those count
    # for nothing that are the second number times as far up as the best of them.
    outlier, widest = 3.0, 1000.0
    # So many rounds without a new feasible state show that there is none to be found.
    patience = 50


class Modelled(Asked):
    """A search by a surrogate. A step is a round of calls."""

    saved = "_generator", "_oracle", "_model", "_members", "_idle"

    def __init__(self, job: Job, batch_size: int | None) -> None:
        self._oracle, self._batch_size, self._idle = job.oracle, batch_size, 0
        self.job, self._space, self._generator = job, job.oracle.space, job.generator()
        self._encoding, oracle = Encoding(self._space), job.oracle
        if self._encoding.size > Settings.most_features:
            raise InputError(
                f"A surrogate of these variables needs {self._encoding.size:,} features, and the "
                f"limit is {Settings.most_features:,}. Use annealing, or clamp some variables."
            )
        self._model = Regression(self._encoding.size, self._encoding.owners)
        self._members = self._space.random(self._generator, 0)
        self._mixer = self._generator.integers(2**62, size=self._space.n)
        first = self._random(1) if job.starts is None else job.starts.copy()
        for state in first:
            oracle.repair(state)
        if job.starts is not None or not len(oracle.answers().rows):
            oracle.scores(first)
        super().__init__(job)
        is_open = oracle.most_calls == np.inf and job.budget.time_limit is None
        self._calls = Settings.calls if is_open else oracle.most_calls
        job.budget.open(1.0, 1, None)

    def stepper(self) -> Stepper:
        return Until(
            lambda: self._oracle.calls >= self._calls or self._idle >= Settings.patience, self._ask
        )

    def _ask(self) -> Work:
        oracle, before, (rows, energies) = self._oracle, self._oracle.calls, self._oracle.answers()
        opening = max(min(Settings.opening, self._calls * Settings.opening_share), 2)
        # Only a timed run may depend on the workers.
        least = 1 if self.job.budget.time_limit is None else oracle.parallel_calls
        count = self._batch_size or max(least, 1 + len(rows) // Settings.rows_for_call)
        count, chosen = int(min(count, self._calls - before)), rows[:0]
        if len(rows) >= opening and energies.min() < energies.max():
            chosen = self._promising(rows, energies, count)
        if not len(chosen):
            chosen = self._random(count + self._idle)
        scores = oracle.scores(chosen[[not oracle.knows(row) for row in chosen]][:count])
        self._idle = (self._idle + 1) * (oracle.calls == before)
        lowest = oracle.best_energy if self._idle else as_energy(scores.min())
        yield Progress(np.zeros(1), np.array([lowest]), oracle.best_energy)

    def _random(self, count: int) -> Array:
        states = self._space.random(self._generator, count)
        for state in states:
            self.job.oracle.repair(state)
        return states

    def _promising(self, rows: Array, energies: Array, count: int) -> Array:
        values, known = _standardised(energies), rows @ self._mixer
        stalled = np.count_nonzero(np.minimum.accumulate(values) < values.min() + Settings.gain)
        doubt = 1 + stalled % Settings.cycle / Settings.stall
        order, half = np.argsort(values, kind="stable"), Settings.most_rows // 2
        used = np.union1d(order[:half], np.sort(order[half:])[-half:])
        self._model.fit(self._encoding(rows[used]), values[used])
        draw = self._model.draw(self._generator, Settings.daring * doubt)
        elite = rows[order[: Settings.elite]]
        states, drawn = self._anneal(elite, draw)
        fresh = ~np.isin(states @ self._mixer, known)
        states = states[fresh][np.argsort(drawn[fresh])[: max(Settings.finalists, count)]]
        if not len(states):
            return states
        means, covariances = self._model.predict(self._encoding(states))
        return states[_most_improving(values.min() - means, covariances * doubt**2, count)]

    def _anneal(self, elite: Array, draw: Draw) -> tuple[Array, Array]:
        """Anneal a population on `draw`. Return each feasible state it visits, and its value."""
        generator, oracle, spread = self._generator, self.job.oracle, 0.0
        members = np.vstack([elite, self._members])
        seen, means = members, self._model.values(self._encoding(members), draw)
        for temperature in Settings.temperatures:
            parents = np.resize(members, (Settings.population * Settings.proposals, self._space.n))
            moved = self._space.neighbours(parents, generator)
            # A second move may make up for the first, as a swap does under a fixed count.
            if (broken := oracle.ranks(moved) > 0).any():
                tries = np.repeat(moved[broken], Settings.proposals, axis=0)
                moved = np.vstack([moved, self._space.neighbours(tries, generator)])
                moved = moved[oracle.ranks(moved) == 0]
            if not len(moved):
                continue
            found = self._model.values(self._encoding(moved), draw)
            spread = spread or float(found.std())
            seen, means = np.vstack([seen, moved]), np.append(means, found)
            distinct = np.unique(seen @ self._mixer, return_index=True)[1]
            seen, means = seen[distinct], means[distinct]
            # Gumbel noise draws states by their Boltzmann weights, without replacement.
            noisy = means - temperature * spread * generator.gumbel(size=len(means))
            members = seen[np.argsort(noisy)[: Settings.population]]
        self._members = members[: Settings.population - Settings.elite]
        return seen, means


def _standardised(energies: Array) -> Array:
    values = (energies - energies.min()).astype(np.float64)
    # A state on which the function failed counts as worse than any other.
    values = np.minimum(values, 2 * values[values < np.inf].max() or 1)
    if len(first := (opening := values[: Settings.opening])[opening > 0]):
        typical = np.median(first[first <= Settings.widest * first.min()])
        values = np.minimum(values / typical, Settings.outlier)
    values /= values.max()
    return (values - values.mean()) / values.std()


def _most_improving(gains: Array, covariances: Array, count: int) -> list[int]:
    """Choose by expected improvement. Each choice makes the values of similar states surer."""
    chosen: list[int] = []
    for _ in range(min(count, len(gains))):
        variances = np.maximum(covariances.diagonal(), 1e-8)
        z = np.maximum(gains / np.sqrt(variances), -1e3)
        density = -(z**2) / 2 - np.log(2 * np.pi) / 2
        # Far below the best, the two terms cancel and underflow unless they are taken as a ratio.
        tail = scipy.special.log_ndtr(z)
        ratio = np.maximum(z + np.exp(density - tail), 1e-9)
        logs = tail + np.log(ratio) + np.log(variances) / 2
        logs[chosen] = -np.inf
        chosen.append(best := int(logs.argmax()))
        covariances = covariances - np.outer(covariances[best], covariances[best]) / variances[best]
    return chosen
