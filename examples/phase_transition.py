"""Find the critical point of the square Ising ferromagnet, where Binder's cumulants cross."""

import matplotlib.pyplot as plt
import numpy as np

import coldspin as cs
from coldspin import plot

CRITICAL = 2 / np.log(1 + np.sqrt(2))  # Onsager's.


def binder_cumulant(drawn: cs.Samples, magnetisation: cs.Expression) -> float:
    m = drawn.value(magnetisation)
    return 1 - np.mean(m**4) / (3 * np.mean(m**2) ** 2)


def main(
    sides: tuple[int, ...] = (12, 24, 48),
    temperatures: int = 15,
    draws: int = 4000,
    picture: str = "phase_transition.png",
) -> None:
    heats, cumulants = np.linspace(2.0, 2.7, temperatures), []
    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
    for side in sides:
        s, after = cs.spin("s", (side, side)), np.roll(np.arange(side), 1)
        energy = -(s * s[after]).sum() - (s * s[:, after]).sum()
        runs = cs.sample(cs.Problem.from_expression(energy), heats, num_samples=draws, seed=1)

        magnetisation, name = s.sum() / side**2, f"{side} × {side}"
        plot.observable(runs, abs(magnetisation), left, label=name)
        plot.observable(runs, "heat_capacity", right, per_variable=True, label=name)
        cumulants.append([binder_cumulant(drawn, magnetisation) for drawn in runs])

    # The larger lattice is the more ordered below the critical point, and the less above it.
    lead = np.subtract(cumulants[-1], cumulants[0])
    k = np.flatnonzero(lead > 0)[-1]
    crossing = np.interp(0, -lead[k : k + 2], heats[k : k + 2])
    print(f"The cumulants cross at T = {crossing:.3f}. The critical point is {CRITICAL:.3f}.")
    assert abs(crossing - CRITICAL) < 2 * (heats[1] - heats[0])

    left.set_ylabel("mean size of the magnetisation")
    for ax in left, right:
        ax.axvline(CRITICAL, color="grey", linestyle=":")
    figure.savefig(picture)


if __name__ == "__main__":
    main()
