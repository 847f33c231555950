"""The `device` argument. This module works without the extra, so that it can ask for it."""

from weakref import WeakKeyDictionary

from ..analysis.instance import Instance
from ..checks import shown
from ..errors import InputError
from ..extras import require
from ..jit.timing import off_the_clock
from ..problem import Problem
from ..runtime.device import Device
from ..runtime.session import Session

# Preparing a problem can take longer than the card needs to solve it. So the latest one keeps its
# instance, with the tables on the card, for as long as the user keeps the problem.
_latest = WeakKeyDictionary[Problem, Instance]()


def wants_card(device: object) -> bool:
    if not (isinstance(device, str) and device in ("cpu", "cuda")):
        raise InputError(
            f'device must be "cpu" or "cuda", not {shown(device)}. Among several cards, the '
            "environment variable CUDA_VISIBLE_DEVICES chooses."
        )
    return device == "cuda"


def open_card(session: Session) -> Device:
    """Return the card for a session, or say why the problem or the machine does not suit."""
    instance = session.instance
    if not instance.is_pairwise:
        raise InputError(
            'device="cuda" takes bits or spins with terms of up to two variables and no '
            f'constraints, but this problem {_obstacle(instance)}. Use device="cpu".'
        )
    with off_the_clock():
        require("numba_cuda")
        from .card import Card

        card = Card()
    if not len(session.subspace.clamped):
        session.subspace.instance = _latest.get(session.problem, instance)
    _latest.clear()
    if not len(session.subspace.clamped):
        _latest[session.problem] = session.instance
    return card


def _obstacle(instance: Instance) -> str:
    if instance.box:
        return "is a black box"
    if instance.is_constrained:
        return "has constraints"
    if instance.formula:
        return f"has a term of {instance.formula.degree} variables"
    return "is a general expression, or has other kinds of variable"
