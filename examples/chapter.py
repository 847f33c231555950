"""A tour of chapter 7 of Duda, Hart and Stork. It draws the pictures of docs/chapter.md.

The book does not give the weights behind its pictures, so these are our own.
"""

import itertools
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import scipy.special
import scipy.stats

import coldspin as cs
from coldspin import plot
from coldspin.learn import BoltzmannClassifier, BoltzmannMachine

BLUE, VERMILION, GREEN, PURPLE = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
LOOKS = [
    {"color": colour, "linestyle": dashes}
    for colour, dashes in zip((BLUE, VERMILION, GREEN, PURPLE), ("-", "--", "-.", ":"), strict=True)
]


def panels(rows=1, columns=1, size=(8, 3.5), **options):
    return plt.subplots(rows, columns, figsize=size, layout="constrained", **options)[1]


def random_network(n, seed=0, density=1.0):
    generator = np.random.default_rng(seed)
    upper = np.triu(generator.normal(size=(n, n)) * (generator.random((n, n)) < density), 1)
    return cs.Problem.from_weights(upper + upper.T)


def gray_path(n):
    """All states, in an order in which each is one flip from the last."""
    numbers = np.arange(2**n)
    return 2 * ((numbers ^ numbers >> 1)[:, None] >> np.arange(n) & 1) - 1


def golf_course(n, radius):
    """Flat, but for a funnel within `radius` flips of the state with every spin up."""

    def energy(states):
        return np.minimum((states < 0).sum(axis=1) - radius - 1, 0)

    return cs.Problem.from_function(energy, n, "spin", vectorized=True)


def network(_):
    problem = random_network(17)
    clamp = dict.fromkeys(range(10), 1)
    print(f"lowest energy {cs.solve(problem, 'exhaustive').energy:.2f}")
    print(
        f"with the visible units clamped {cs.solve(problem, 'exhaustive', clamp=clamp).energy:.2f}"
    )
    ends = cs.solve(problem, "greedy", num_reads=1000, seed=0).energies
    print(f"greedy search finds the lowest from {np.isclose(ends, ends[0]).mean():.0%} of starts")
    return plot.network(problem, hidden=range(10, 17))


def landscapes(_):
    states, cases = gray_path(8), {"rugged": random_network(8), "golf course": golf_course(8, 0)}
    for ax, (name, problem) in zip(panels(1, 2, (8, 3)), cases.items(), strict=True):
        ax.plot(problem.energy(states), color=BLUE, linewidth=1)
        ax.set(title=name, xlabel="state, one flip after another", ylabel="energy")
    return ax


def path(_):
    problem, seen = random_network(6, seed=3), []
    textbook = cs.Annealing(schedule=cs.Geometric(8, 0.1, 0.95), order="random")
    options = {"num_reads": 1, "seed": 2, "callback": seen.append, "callback_interval": 1}
    result = cs.solve(problem, textbook, **options)
    numbers = np.array([(snapshot.states[0] > 0) @ 2 ** np.arange(6) for snapshot in seen])
    sweeps, lowest = result.trace.sweep, cs.solve(problem, "exhaustive").energy
    at_best = np.isclose(result.trace.energy, lowest)
    top, bottom = panels(2, 1, (8, 6), sharex=True)
    top.plot(sweeps, numbers, ".-", color=BLUE, linewidth=0.5, label="path")
    top.plot(
        sweeps[at_best], numbers[at_best], "s", color=VERMILION, ms=5, label="in a global minimum"
    )
    top.set(ylabel="state, as a binary number", ylim=(-2, 65))
    top.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    print(f"it enters a global minimum {np.sum(np.diff(at_best * 1) > 0)} times")
    return plot.run(result, bottom, x="sweep")


def distribution(_):
    left, right = panels(1, 2, (10, 4), width_ratios=(3, 2))
    plot.probabilities(random_network(6, seed=3), [0.5, 1, 3, 20], left)
    levels = cs.density_of_states(cs.Problem.from_weights(np.zeros((20, 20)), np.ones(20)))
    assert np.allclose(levels.counts, scipy.special.binom(20, np.arange(21)))
    right.set_title("20 free units in a field", fontsize="medium")
    return plot.density_of_states(levels, right)


def cooling(effort):
    problem, ratios = random_network(60), [0.8, 0.85, 0.9, 0.95, 0.98, 0.99]
    lowest, shares = cs.solve(problem, seed=0).energy, []
    for ratio in ratios:
        method = cs.Annealing(
            schedule=cs.Geometric(50, 0.2, ratio), order="random", sweeps_per_temperature=3
        )
        result = cs.solve(problem, method, num_reads=int(2000 * effort), seed=0)
        shares.append(100 * np.isclose(result.energies, lowest).mean())
        print(f"c = {ratio}: {result.num_sweeps} sweeps, {shares[-1]:.0f}% end in the best state")
    ax = panels(size=(6, 3.2))
    ax.plot(ratios, shares, "o-", color=BLUE)
    ax.set(
        xlabel="cooling ratio c",
        ylabel="reads in the best state, %",
        ylim=(0, None),
        xticks=[0.8, 0.85, 0.9, 0.95, 0.99],
    )
    return ax


def golf(effort):
    n, sweeps, radii, found = 30, int(250 * effort), np.arange(9), []
    for radius in radii:
        method = cs.Annealing(sweeps, cs.Geometric(0.3, 0.05), order="random")
        result = cs.solve(golf_course(n, radius), method, num_reads=200, seed=int(radius))
        found.append(100 * np.mean(result.energies == -radius - 1))
    shares = scipy.stats.binom.cdf(radii, n, 0.5)
    blind = 100 * (1 - (1 - shares) ** (n * sweeps))
    for row in zip(radii, shares, found, blind, strict=True):
        print("radius {}: {:.1e} of the states, annealing {:.0f}%, guessing {:.0f}%".format(*row))
    ax = panels(size=(6, 3.2))
    ax.plot(radii, found, marker="o", label="annealing", **LOOKS[0])
    ax.plot(radii, blind, marker="s", label="as many blind guesses", **LOOKS[1])
    ax.set(xlabel="radius of the hole, in flips", ylabel="reads that find it, %")
    ax.legend()
    return ax


def mean_values(_):
    left, right = panels(1, 2, (10, 3.6))
    forces = np.linspace(-4, 4, 801)
    for temperature, look in zip((0.01, 0.1, 1, 5), LOOKS, strict=True):
        left.plot(forces, np.tanh(forces / temperature), label=f"T = {temperature}", **look)
    left.set(xlabel="force l", ylabel="tanh(l / T)")
    left.legend()
    method = cs.MeanField(300, cs.Geometric(10, 0.1), update="tanh", polish=False)
    return plot.mean_field(random_network(17), method, right)


def slices(_):
    w = np.array([[0, -1, 0.5], [-1, 0, -1], [0.5, -1, 0]])
    minima = cs.solve(cs.Problem.from_weights(w), "exhaustive", num_reads=2).states
    assert sorted(minima.tolist()) == [[-1, 1, -1], [1, -1, 1]]
    axes, (x, y) = panels(1, 3, (9, 3.1), sharey=True), np.mgrid[-1:1:41j, -1:1:41j]
    for ax, third in zip(axes, (-1, 0, 1), strict=True):
        s = np.stack([x, y, np.full_like(x, third)], axis=-1)
        levels = np.linspace(-2.5, 1.5, 17)
        shades = ax.contourf(x, y, -((s @ w) * s).sum(axis=-1) / 2, levels, cmap="cividis")
        ax.plot(
            *minima[minima[:, 2] == third, :2].T,
            "*",
            color="white",
            mec="black",
            ms=18,
            clip_on=False,
            zorder=5,
            in_layout=False,
        )
        ax.set(title=f"$s_3$ = {third}", xlabel="$s_1$", xticks=(-1, 0, 1), yticks=(-1, 0, 1))
    axes[0].set_ylabel("$s_2$")
    ax.figure.colorbar(shades, ax=axes, label="energy; stars are the minima")
    return ax


def mean_field_against_annealing(effort):
    methods = {
        "stochastic annealing": cs.Annealing,
        "tanh mean field": lambda sweeps: cs.MeanField(sweeps, update="tanh", polish=False),
        "default mean field": cs.MeanField,
    }
    n, lengths = int(500 * effort), [10, 30, 100, 300, 1000, 3000]
    cases = {"fully connected": random_network(n), "6 neighbours": random_network(n, density=6 / n)}
    for ax, (name, problem) in zip(panels(1, 2, (9, 3.5)), cases.items(), strict=True):
        best = cs.solve(problem, cs.Genetic(128, int(100 * effort)), seed=0).energy
        for (label, method), look in zip(methods.items(), LOOKS, strict=False):
            runs = [cs.solve(problem, method(k), num_reads=64, seed=0) for k in lengths]
            gaps = [100 * (1 - run.energies.mean() / best) for run in runs]
            ax.semilogx(lengths, gaps, marker="o", label=label, **look)
            print(
                f"{name}, {label}:",
                *(f"{gap:.2f}" for gap in gaps),
                f"({runs[2].elapsed:.3f} s for 100)",
            )
        ax.set(title=name, xlabel="sweeps", ylabel="mean gap to the best found, %", ylim=(0, None))
    ax.legend()
    return ax


def learning(effort):
    lit = "abcdef bc abdeg abcdg bcfg acdfg acdefg abc abcdefg abcdfg"
    digits = np.array([[segment in on for segment in "abcdefg"] for on in lit.split()])
    left, right = panels(1, 2, (9, 4))
    inputs = list(itertools.product((0, 1), repeat=2))
    for way in "exact", "stochastic", "deterministic":
        rule = {
            "optimizer": "plain",
            "learning_rate": 1,
            "generative": 0,
            "n_iter": int(600 * effort),
        }
        model = BoltzmannClassifier(3, learning=way, connectivity="full", random_state=0, **rule)
        print(way, "XOR:", model.fit(inputs, [0, 1, 1, 0]).predict(inputs))
        plot.learning_curve(model, left, label=way)
    machine = BoltzmannMachine(4, random_state=0).fit(digits)
    print("c off becomes", machine.complete([[np.nan, np.nan, 0, *[np.nan] * 4]]))
    return plot.network(machine, right)


def genetic(effort):
    method = cs.Genetic(50, int(100 * effort), "one-point", mutation_rate=0.01, elite=2)
    result = cs.solve(random_network(60), method, seed=0)
    print(f"genetic {result.energy:.1f}, auto {cs.solve(random_network(60), seed=0).energy:.1f}")
    ax = plot.run(result, panels(size=(6, 3.2)), x="sweep")
    ax.set_xlabel("generation")
    return ax


STOPS = (
    *(network, landscapes, path, distribution, cooling, golf, mean_values, slices),
    *(mean_field_against_annealing, learning, genetic),
)


def main(folder: str = ".", effort: float = 1) -> None:
    for stop in STOPS:
        print(f"\n{stop.__name__}")
        figure = stop(effort).figure
        figure.savefig(Path(folder) / f"{stop.__name__}.png", dpi=90)
        plt.close(figure)


if __name__ == "__main__":
    main()
