"""Registers `cyquest distinct`."""

from collections.abc import Callable

import cyquest


def distinct(results: cyquest.Results) -> cyquest.Analysis:
    """Group the solutions by the threefold that they give."""
    # The classification needs SciPy and FLINT, which no search should wait for.
    from .distinct import distinct_threefolds

    return distinct_threefolds(results)


@cyquest.hookimpl
def cyquest_analyses() -> dict[str, Callable[[cyquest.Results], cyquest.Analysis]]:
    return {"distinct": distinct}
