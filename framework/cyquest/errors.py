"""The errors that users see, each as one line."""

import traceback
from pathlib import Path


class UserError(Exception):
    """Bad input or a bad setting. The message is one line that names the cause.

    Examples:
        >>> cyquest.make_problem("polytope=nothing")
        Traceback (most recent call last):
        cyquest.errors.UserError: ...
    """


class Unsuitable(UserError):
    """The polytope is valid, but this search does not apply to it.

    Examples:
        >>> cyquest.make_problem("search=bundles", "polytope=delta1")
        Traceback (most recent call last):
        cyquest.errors.Unsuitable: ...
    """


class MissingSpace(UserError):
    """Something reads a space that the search does not have."""

    def __init__(self, reader: str, space: str) -> None:
        super().__init__(reader, space)
        self.reader, self.space = reader, space

    def __str__(self) -> str:
        return f"{self.reader} needs the space '{self.space}'; add it with +spaces={self.space}"


class FatalError(UserError):
    """It stops the whole run, where another error fails just one of many polytopes."""


class PluginError(FatalError):
    """A term, quantity or space misbehaved.

    Examples:
        >>> broken = cyquest.quantity(lambda state: 1 / 0)
        >>> problem = cyquest.make_problem("polytope=delta2")
        >>> batch = problem.batch(problem.space.sample(4, np.random.default_rng(0)))
        >>> batch[broken]
        Traceback (most recent call last):
        cyquest.errors.PluginError: ... raised ZeroDivisionError...
    """


class DamagedFile(FatalError):
    """A file of a run's folder cannot be read."""


class InvalidSolution(UserError):
    """Raised by a term's `verify` when an exported solution does not stand.

    Examples:
        >>> def verify(record, least: float = 1.0):
        ...     if min(record["divisor_volumes"]) < least:
        ...         raise cyquest.InvalidSolution("a divisor is too small")
    """


def blame(label: str, error: Exception) -> PluginError:
    """Word an exception that was caught just outside the plugin code called `label`."""
    frame = traceback.extract_tb(error.__traceback__)[:2][-1]
    place = f"{Path(frame.filename).name}, line {frame.lineno}"
    if "read-only" in str(error):
        return PluginError(f"{label} writes to a cached array ({place}); work on a copy")
    return PluginError(f"{label} raised {type(error).__name__}: {one_line(error)} ({place})")


def one_line(error: object) -> str:
    return " ".join(str(error).split())
