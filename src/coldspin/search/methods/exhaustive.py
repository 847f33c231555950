"""Exhaustive search."""

from dataclasses import dataclass
from typing import ClassVar

from ...checks import strict_settings
from ...errors import InputError
from ...exact.scan import Scan
from ...runtime.run import Job, Method, Run
from ...runtime.steps import Stepper

# Each takes some minutes: with terms, with a vectorised function and with a plain one.
_MAX_UNITS, _MAX_VECTORIZED_UNITS, _MAX_PLAIN_UNITS = 40, 32, 28


@strict_settings
@dataclass(frozen=True)
class Exhaustive(Method):
    """Visit every state of up to 40 free variables. The reads are the lowest states."""

    name: ClassVar[str] = "exhaustive"

    def start(self, job: Job) -> tuple[Run, Stepper]:
        n, limit = job.instance.n, _MAX_UNITS
        if job.instance.box:
            limit = _MAX_VECTORIZED_UNITS if job.oracle.is_vectorized else _MAX_PLAIN_UNITS
        if not job.instance.is_bits and job.instance.count > 2**_MAX_PLAIN_UNITS:
            raise InputError(
                f"Exhaustive search would visit more than the limit of 2^{_MAX_PLAIN_UNITS} states "
                'and cannot finish. Use "auto", or clamp some variables.'
            )
        if n > limit and job.instance.is_bits:
            raise InputError(
                f"Exhaustive search of {n} free variables would visit 2^{n} states and cannot "
                f"finish; the limit is {limit} variables. Use annealing, or clamp some variables."
            )
        scan = Scan(job)
        scan.open(job.budget)
        return scan, scan.turn()
