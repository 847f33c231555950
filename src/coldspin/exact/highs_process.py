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


def _loaded(task: dict[str, Any]) -> Any:
    solver, matrix = highspy.Highs(), task["matrix"]
    options = {"output_flag": False, "threads": 1, "mip_rel_gap": 0.0, "mip_abs_gap": 0.0}
    for name, value in (options | task["options"]).items():
        solver.setOptionValue(name, value)
    sizes = len(task["costs"]), len(task["floors"]), len(matrix[1])
    layout = int(highspy.MatrixFormat.kRowwise), int(highspy.ObjSense.kMinimize), 0.0
    numbers = (task[name] for name in ("costs", "lower", "upper", "floors", "ceilings"))
    solver.passModel(*sizes, *layout, *numbers, *matrix, task["whole"])
    return solver


def _solve(task: dict[str, Any], send: Callable[[dict[str, Any]], None]) -> dict[str, Any]:
    solver, is_whole = _loaded(task), task["whole"].any()
    if (start := task["start"]) is not None:
        solver.setSolution(len(start), np.arange(len(start), dtype=np.int32), start)

    def take_hint(event: Any) -> None:
        if (values := task.pop("hint", None)) is not None:
            event.data_in.setSolution(values)

    if is_whole:
        # Each solution leaves at once, as the process may be stopped at any moment.
        solver.cbMipImprovingSolution.subscribe(
            lambda event: send({"values": np.array(event.data_out.mip_solution)})
        )
        solver.cbMipUserSolution.subscribe(take_hint)
    solver.run()
    status, info, solution = solver.getModelStatus(), solver.getInfo(), solver.getSolution()
    if status in (_STATUS.kInfeasible, _STATUS.kObjectiveBound):
        return {"is_solved": True, "bound": np.inf}
    answer: dict[str, Any] = {"is_solved": status == _STATUS.kOptimal}
    if solution.value_valid:
        answer["values"] = np.array(solution.col_value)
    if is_whole and status in (_STATUS.kOptimal, _STATUS.kTimeLimit):
        answer["bound"] = info.mip_dual_bound
    elif answer["is_solved"]:
        answer |= {"bound": info.objective_function_value, "prices": np.array(solution.col_dual)}
    return answer


def _narrow(task: dict[str, Any], send: Callable[[dict[str, Any]], None]) -> dict[str, Any]:
    """A deletion filter (Chinneck and Dravnieks, 1991) on halves, quarters and so on of the
    suspect rows of an infeasible program. A row stays if the rest may be feasible without it."""
    solver, rows = _loaded(task), task["suspects"].astype(np.int32)
    deadline, size = time.monotonic() + task["options"]["time_limit"], len(rows)
    while size > 1:
        size = (size + 1) // 2
        for part in np.split(rows, range(size, len(rows), size)):
            if time.monotonic() > deadline:
                break
            free = np.full(len(part), np.inf)
            solver.changeRowsBounds(len(part), part, -free, free)
            solver.run()
            if solver.getModelStatus() == _STATUS.kInfeasible:
                send({"conflict": (rows := np.setdiff1d(rows, part))})
            else:
                solver.changeRowsBounds(
                    len(part), part, task["floors"][part], task["ceilings"][part]
                )
    return {"is_solved": True}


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
            send((_solve if task["suspects"] is None else _narrow)(task, send))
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
