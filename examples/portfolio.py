"""Hold exactly 6 of 24 simulated assets in equal parts, at several attitudes to risk."""

from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np

import coldspin as cs


def main(assets: int = 24, held: int = 6, picture: str = "portfolio.png") -> None:
    generator = np.random.default_rng(0)
    exposures = generator.normal(0.05, 0.08, (assets, 4))
    covariance = exposures @ exposures.T + np.diag(generator.uniform(0.05, 0.2, assets) ** 2)
    returns = 0.3 * np.sqrt(covariance.diagonal()) + generator.normal(0, 0.02, assets)

    def risk_and_return(choices):
        shares = choices / held
        return np.sqrt(((shares @ covariance) * shares).sum(axis=1)), shares @ returns

    every = np.eye(assets)[list(combinations(range(assets), held))].sum(axis=1)
    (risks, gains), chosen = risk_and_return(every), []
    for aversion in 0.5, 2, 5, 15, 100:
        utility = np.diag(returns) / held - aversion * covariance / held**2
        problem = cs.Problem.from_qubo(utility, maximize=True)
        result = cs.solve(problem.subject_to(cs.Constraint(np.ones(assets), held, held)), seed=1)
        assert np.isclose(result.objective, (gains - aversion * risks**2).max())
        print(f"At an aversion of {aversion}, hold {np.flatnonzero(result.state)}.")
        chosen.append(result.state)

    ax = plt.subplots(figsize=(7, 4), layout="constrained")[1]
    ax.plot(
        100 * risks, 100 * gains, ".", color="0.75", ms=2, label=f"all {len(every):,} portfolios"
    )
    ax.plot(
        *100 * np.array(risk_and_return(np.array(chosen))), "D", color="#0072B2", label="chosen"
    )
    ax.set(xlabel="risk: standard deviation, %", ylabel="expected return, %")
    ax.legend(loc="lower right")
    ax.figure.savefig(picture)


if __name__ == "__main__":
    main()
