"""Explicit state: a search names all that it changes, and a checkpoint stores just that."""

from typing import Any, ClassVar

import numpy as np

Names = tuple[str, ...]
State = dict[str, Any]
"""Named numbers, strings and arrays, which may be nested in lists, tuples and other states."""


class Stateful:
    """An object that carries on where another left off, once it is built alike and restored.

    A class names only its own attributes, and inherits the names of its bases.
    """

    saved: ClassVar[Names] = ()
    """Attributes that `restore` sets. Random generators and stateful objects stay in place."""
    buffers: ClassVar[Names] = ()
    """Arrays, or tuples with arrays, that `restore` fills in place, since kernels hold them."""

    def state(self) -> State:
        """Return a copy of all that has been named."""
        names = _declared(type(self), "saved") + _declared(type(self), "buffers")
        return {name: _copied(getattr(self, name)) for name in names}

    def restore(self, state: State) -> None:
        for name in _declared(type(self), "saved"):
            setattr(self, name, _restored(getattr(self, name), state[name]))
        for name in _declared(type(self), "buffers"):
            _fill(getattr(self, name), state[name])


def _declared(kind: type, attribute: str) -> list[str]:
    return [name for base in kind.__mro__ for name in vars(base).get(attribute, ())]


def _copied(value: Any) -> Any:
    if isinstance(value, Stateful):
        return value.state()
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    if isinstance(value, tuple | list):
        return (list if isinstance(value, list) else tuple)(map(_copied, value))
    if isinstance(value, np.ndarray | np.generic):
        return value.copy() if isinstance(value, np.ndarray) else value.item()
    if not isinstance(value, bool | int | float | str | None):
        raise TypeError(f"A {type(value).__name__} cannot be part of a state.")
    return value


def _restored(current: Any, value: Any) -> Any:
    if isinstance(current, Stateful) and value is not None:
        current.restore(value)
    elif isinstance(current, np.random.Generator):
        current.bit_generator.state = value
    elif isinstance(current, list) and current and isinstance(current[0], Stateful):
        for item, state in zip(current, value, strict=True):
            item.restore(state)
    else:
        return getattr(current, "_make", lambda same: same)(_copied(value))
    return current


def _fill(buffer: Any, value: Any) -> None:
    if isinstance(buffer, tuple):
        for pair in zip(buffer, value, strict=True):
            _fill(*pair)
    elif isinstance(buffer, np.ndarray):
        buffer[...] = value.reshape(buffer.shape)
