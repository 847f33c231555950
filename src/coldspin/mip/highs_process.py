"""A script that solves the linear programs that arrive on standard input, by HiGHS.

It imports nothing from coldspin, so that it starts quickly.
"""

import os
import pickle
import signal
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import highspy
import numpy as np

_STATUS = highspy.HighsModelStatus
_LIMITS = _STATUS.kTimeLimit, _STATUS.kSolutionLimit
# Sifting pays with this many columns for each row, and these more.
_WIDE, _FEW_COLUMNS = 30, 5000
# Pricing reads every entry, so a round should bring many columns.
_LEAST_JOINING = 500
# Times the largest cost: more than any row is worth, and small enough to keep the digits.
_SLACK_PRICE = 100
# With more links than these, a relaxation takes in only those that it breaks by this much.
_MANY_LINKS, _BROKEN = 5000, 1e-6
# The least time between two reports of a bound, and the gap to which amounts are rounded.
_BOUND_SECONDS, _ROUNDING_GAP = 0.05, 1e-5


def _new(task: dict[str, Any]) -> Any:
    solver = highspy.Highs()
    options = {"output_flag": False, "threads": 1, "mip_rel_gap": 0.0, "mip_abs_gap": 0.0}
    for name, value in (options | task["options"]).items():
        solver.setOptionValue(name, value)
    return solver


def _loaded(task: dict[str, Any]) -> Any:
    solver, matrix = _new(task), task["matrix"]
    sizes = len(task["costs"]), len(task["floors"]), len(matrix[1])
    layout = int(highspy.MatrixFormat.kRowwise), int(highspy.ObjSense.kMinimize), 0.0
    numbers = (task[name] for name in ("costs", "lower", "upper", "floors", "ceilings"))
    status = solver.passModel(*sizes, *layout, *numbers, *matrix, task["whole"])
    if status == highspy.HighsStatus.kError:
        raise ValueError("HiGHS refused the program.")
    # A warning means that it has dropped entries, so its proofs would be about another program.
    task["is_faithful"] = status == highspy.HighsStatus.kOk
    return solver


def _ray(solver: Any, task: dict[str, Any]) -> Any:
    """Return the multipliers that show a relaxation to be infeasible, if HiGHS has them."""
    _, exists, ray = (None, False, None) if task["whole"].any() else solver.getDualRay()
    return np.array(ray) if exists else None


def _solve(task: dict[str, Any], send: Callable[[dict[str, Any]], None]) -> dict[str, Any]:
    solver, is_whole = _loaded(task), task["whole"].any()
    if (start := task["start"]) is not None:
        solver.setSolution(len(start), np.arange(len(start), dtype=np.int32), start)

    def take_hint(event: Any) -> None:
        if (values := task.pop("hint", None)) is not None:
            event.data_in.setSolution(values)

    def tell_bound(event: Any) -> None:
        now, bound = time.monotonic(), event.data_out.mip_dual_bound
        if bound > told[0] and now > told[1] + _BOUND_SECONDS and task["is_faithful"]:
            told[:] = bound, now
            send({"bound": bound})

    if is_whole:
        told = [-np.inf, -np.inf]
        solver.cbMipInterrupt.subscribe(tell_bound)
        # Each solution leaves at once, as the process may be stopped at any moment.
        solver.cbMipImprovingSolution.subscribe(
            lambda event: send({"values": np.array(event.data_out.mip_solution)})
        )
        solver.cbMipUserSolution.subscribe(take_hint)
    solver.run()
    status, info, solution = solver.getModelStatus(), solver.getInfo(), solver.getSolution()
    if status == _STATUS.kUnboundedOrInfeasible and task["options"].get("presolve") != "off":
        return _solve(task | {"options": task["options"] | {"presolve": "off"}}, send)
    if status == _STATUS.kUnbounded:
        return {"is_solved": False, "is_unbounded": True}
    if status in (_STATUS.kInfeasible, _STATUS.kObjectiveBound):
        bound = np.inf if task["is_faithful"] else -np.inf
        return {"is_solved": True, "bound": bound, "multipliers": _ray(solver, task)}
    answer: dict[str, Any] = {"is_solved": status == _STATUS.kOptimal}
    if solution.value_valid:
        answer["values"] = np.array(solution.col_value)
    if is_whole and info.valid and status in (_STATUS.kOptimal, *_LIMITS):
        answer["bound"] = info.mip_dual_bound if task["is_faithful"] else -np.inf
    elif answer["is_solved"] and not is_whole:
        answer["prices"] = np.array(solution.col_dual)
        answer["multipliers"] = np.array(solution.row_dual)
        answer["bound"] = info.objective_function_value if task["is_faithful"] else -np.inf
    if task["settled"] is not None and "values" in answer and not task["is_relaxed"]:
        answer["values"] = _settled(task, answer["values"])
    return answer


def _settled(task: dict[str, Any], values: Any) -> Any:
    """Set the amounts anew with the choices fixed. A bit that is nearly 0 may have let some by."""
    is_choice, is_whole = task["settled"]
    if np.abs(values - np.rint(values))[is_whole].max(initial=0) < 1e-12:
        return values
    fixed = {end: np.where(is_choice, np.rint(values), task[end]) for end in ("lower", "upper")}
    options = {"time_limit": task["options"]["time_limit"], "mip_rel_gap": _ROUNDING_GAP}
    whole = (is_whole & ~is_choice).astype(np.int32)
    solver = _loaded(task | fixed | {"whole": whole, "options": options | {"mip_max_nodes": 20}})
    solver.run()
    solution, is_feasible = solver.getSolution(), solver.getInfo().primal_solution_status == 2
    return np.array(solution.col_value) if is_feasible else values


def _sift(task: dict[str, Any], send: Callable[[dict[str, Any]], None]) -> dict[str, Any]:
    """Solve the relaxation of a program with far more columns than rows (Bixby et al., 1992).
    Costly slacks meet the rows at first, and columns join when their reduced cost is negative."""
    costs, lower, (starts, columns, values) = task["costs"], task["lower"], task["matrix"]
    count, numbers = len(starts) - 1, np.arange(len(starts) - 1, dtype=np.int32)
    owners, order = np.repeat(numbers, np.diff(starts)), np.argsort(columns, kind="stable")
    lengths = np.bincount(columns, minlength=len(costs))
    sums = np.bincount(owners, values * lower[columns], count)
    solver, deadline, joined = _new(task), _deadline(task), np.empty(0, int)
    solver.addRows(
        count, task["floors"] - sums, task["ceilings"] - sums, 0, 0 * numbers, numbers[:0], []
    )
    price, ones = _SLACK_PRICE * np.abs(costs).max(), np.ones(count)
    for sign in 1, -1:
        solver.addCols(
            count, price * ones, 0 * ones, np.inf * ones, count, numbers, numbers, sign * ones
        )
    while time.monotonic() < deadline:
        solver.run()
        if solver.getModelStatus() != _STATUS.kOptimal:
            break
        solution = solver.getSolution()
        duals = np.array(solution.row_dual)
        prices = costs - np.bincount(columns, values * duals[owners], len(costs))
        gains = np.minimum(prices + 1e-7, 0) / np.maximum(lengths, 1)
        gains[joined] = 0
        if not gains.any():
            slacks, found = np.split(np.array(solution.col_value), [2 * count])
            if slacks.max() > 1e-7:
                return _solve(task, send)
            point = lower.copy()
            point[joined] += found
            return {"is_solved": True, "values": point, "prices": prices, "multipliers": duals}
        # The best column of each row makes for a varied choice.
        keys = gains[columns]
        is_best = keys == np.minimum.reduceat(np.append(keys, 0), starts[:-1])[owners]
        is_open = is_best & (keys < 0)
        some = columns[is_open][np.unique(owners[is_open], return_index=True)[1]]
        batch = min(max(count, _LEAST_JOINING, len(joined) // 2), len(costs) - 1)
        is_new = np.zeros(len(costs), bool)
        is_new[some] = True
        is_new[np.argpartition(gains, batch)[:batch]] = True
        is_new &= gains < 0
        new, entries = np.flatnonzero(is_new), order[np.repeat(is_new, lengths)]
        firsts = (np.cumsum(lengths[new]) - lengths[new]).astype(np.int32)
        bounds = 0 * lower[new], (task["upper"] - lower)[new]
        solver.addCols(
            len(new), costs[new], *bounds, len(entries), firsts, owners[entries], values[entries]
        )
        joined = np.append(joined, new)
    return {"is_solved": False}


def _links(task: dict[str, Any]) -> Any:
    """Tell which rows are cuts, or else which only keep one column below another."""
    if task["cuts"]:
        return np.arange(len(task["floors"]))[::-1] < task["cuts"]
    return (np.diff(task["matrix"][0]) == 2) & (task["floors"] < task["ceilings"])


def _separate(task: dict[str, Any], send: Callable[[dict[str, Any]], None]) -> dict[str, Any]:
    """Solve the relaxation of a program that is mostly links, each of which joins once it is
    broken. If time runs out, the rows so far still give a bound."""
    (starts, columns, values), floors, ceilings = task["matrix"], task["floors"], task["ceilings"]
    owners, new = np.repeat(np.arange(len(floors)), np.diff(starts)), ~_links(task)
    solver, deadline, joined = _new(task), _deadline(task), np.empty(0, int)
    solver.addCols(len(task["costs"]), task["costs"], task["lower"], task["upper"], 0, [], [], [])
    answer: dict[str, Any] = {"is_solved": False}
    while new.any() and (left := deadline - time.monotonic()) > 0:
        rows, entries, lengths = np.flatnonzero(new), new[owners], np.diff(starts)[new]
        matrix = (lengths.cumsum() - lengths).astype(np.int32), columns[entries], values[entries]
        solver.addRows(len(rows), floors[rows], ceilings[rows], lengths.sum(), *matrix)
        solver.setOptionValue("time_limit", solver.getRunTime() + left)
        solver.run()
        if (status := solver.getModelStatus()) != _STATUS.kOptimal:
            return answer if status == _STATUS.kTimeLimit else _solve(task, send)
        solution, duals, joined = (
            solver.getSolution(),
            np.zeros(len(floors)),
            np.append(joined, rows),
        )
        point, duals[joined] = np.array(solution.col_value), solution.row_dual
        sums = np.bincount(owners, values * point[columns], len(floors))
        misses = np.maximum(floors - sums, sums - ceilings)
        misses[joined] = 0
        # The deepest cuts settle most of the others.
        depths = misses / np.sqrt(np.bincount(owners, values**2, len(floors)) + 1e-30)
        new = (misses > _BROKEN) & (depths >= np.sort(depths)[-min(_MANY_LINKS, len(depths))])
        prices = np.array(solution.col_dual)
        answer = {
            "is_solved": not new.any(),
            "values": point,
            "prices": prices,
            "multipliers": duals,
        }
    return answer


def _deadline(task: dict[str, Any]) -> float:
    return float(time.monotonic() + task["options"]["time_limit"])


def _narrow(task: dict[str, Any], send: Callable[[dict[str, Any]], None]) -> dict[str, Any]:
    """Run a deletion filter (Chinneck and Dravnieks, 1991) on halves, quarters and so on of an
    infeasible program's suspect rows. A row stays if the rest may be feasible without it."""
    solver, rows = _loaded(task), task["suspects"].astype(np.int32)
    deadline, size, is_finished = _deadline(task), len(rows), task["is_faithful"]
    while size > 1 and task["is_faithful"]:
        size = (size + 1) // 2
        for part in np.split(rows, range(size, len(rows), size)):
            if time.monotonic() > deadline:
                return {"is_solved": False}
            free = np.full(len(part), np.inf)
            solver.changeRowsBounds(len(part), part, -free, free)
            solver.run()
            if (status := solver.getModelStatus()) == _STATUS.kInfeasible:
                rows = np.setdiff1d(rows, part)
                send({"conflict": rows, "multipliers": _ray(solver, task)})
            else:
                is_finished &= size > 1 or status == _STATUS.kOptimal
                solver.changeRowsBounds(
                    len(part), part, task["floors"][part], task["ceilings"][part]
                )
    return {"is_solved": is_finished}


def _method(task: dict[str, Any]) -> Callable[..., dict[str, Any]]:
    if task["suspects"] is not None:
        return _narrow
    if task["cuts"]:
        return _separate
    if task["is_relaxed"] and (links := _links(task).sum()) > max(
        _MANY_LINKS, 0.9 * len(task["floors"])
    ):
        return _separate if links < 2 * len(task["costs"]) else _solve
    is_wide = len(task["costs"]) > _WIDE * len(task["floors"]) + _FEW_COLUMNS
    is_wide &= task["settled"] is None
    return _sift if is_wide and task["costs"].any() and not task["whole"].any() else _solve


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides when to stop.
    # HiGHS sometimes prints, whatever its options.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def send(message: dict[str, Any]) -> None:
        pickle.dump(message, answers)
        answers.flush()

    def work(task: dict[str, Any]) -> None:
        try:
            began, answer = time.monotonic(), _method(task)(task, send)
            send(answer | {"seconds": time.monotonic() - began})
        except Exception as error:
            send({"is_solved": False, "error": repr(error)})

    # This thread keeps reading, so the process ends at once if its parent does.
    solver, task = ThreadPoolExecutor(1), dict[str, Any]()
    try:
        while True:
            if "hint" in (message := pickle.load(sys.stdin.buffer)):
                task.update(message)
            else:
                solver.submit(work, task := message)
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
