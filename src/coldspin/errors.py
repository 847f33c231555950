"""The exceptions that coldspin raises."""

from typing import Any


class InputError(ValueError):
    """An error for bad input. The message gives the value, what is allowed and the remedy."""


class WrongType(InputError, TypeError):
    """Bad input, such as an unknown keyword, for which callers expect a TypeError."""


class Diverged(InputError, FloatingPointError):
    """Training ran away, as it does with too high a learning rate."""


class MissingExtra(ModuleNotFoundError):
    """A feature needs an optional dependency. The message names the extra that brings it."""


class ConvergenceWarning(UserWarning):
    """Samples or an estimate did not converge in the time allowed."""


class Unbounded(InputError):
    """The objective can improve without end."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a run. `result` holds the best found so far, or None if there is none."""

    def __init__(self, result: Any) -> None:
        super().__init__()
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.result,)
