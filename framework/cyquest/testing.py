"""Checks for the authors of terms and spaces. Each raises `AssertionError` on the first fault.

The plugin must be installed, or added with `cyquest.register`.
"""

from collections.abc import Iterator

import numpy as np

from cyquest.api import make_problem
from cyquest.core.batch import Batch
from cyquest.core.problem import Problem
from cyquest.core.product import random_moves
from cyquest.core.spaces import Space
from cyquest.errors import PluginError

_STATES, _STEPS, _MOST_LISTED = 24, 6, 100_000


def check_term(name: str, *overrides: str, seed: int = 0) -> None:
    """Add the term to the search that `overrides` name, and test it along random walks.

    It must give finite numbers that depend on the state alone, write to nothing cached, and
    supply finite features. A constraint must score at most 1, and its `prune` must keep every
    solution met.

    Examples:
        >>> from cyquest.testing import check_term
        >>> check_term("fermat_time", "search=fermat")

    Examples:
        >>> check_term("volume", "polytope=delta2")
    """
    problem = make_problem(*overrides, f"+terms={name}")
    active = problem.terms[name]
    defined = 0
    try:
        for batch in _walk(problem, seed):
            values = batch.value(name)
            defined += int((~np.isnan(values)).sum())
            alone = [problem.batch(state[None]).value(name)[0] for state in batch.states[::-1]]
            _expect(
                np.allclose(values, alone[::-1], rtol=1e-5, equal_nan=True),
                f"term '{name}' gives a state different values: it depends on the rest of the "
                "batch, on earlier calls or on chance",
            )
            if active.term.is_constraint:
                _expect(not (batch.score(name) > 1).any(), f"constraint '{name}' scores above 1")
                _check_pruning(problem, name, batch.select(batch.holds(name) == 1))
            _check_features(problem, batch)
    except PluginError as error:
        raise AssertionError(str(error)) from error
    _expect(defined, f"term '{name}' was defined on no state that was tried; choose another search")


def check_space(name: str, *overrides: str, seed: int = 0) -> None:
    """Add the space to the search that `overrides` name, and test it along random walks.

    States must stay within `sizes`, allowed moves must change them, draws must follow the seed,
    and what it declares (`reversible`, `blocks`, `enumerate`, features) must be so.

    Examples:
        >>> from cyquest.testing import check_space
        >>> check_space("path", "search=fermat")

    Examples:
        >>> check_space("path", "search=fermat")
    """
    problem = make_problem(*overrides, f"+spaces={name}")
    space, label = problem.spaces[name], f"space '{name}'"
    first, second = (space.sample(_STATES, np.random.default_rng(seed)) for _ in range(2))
    _expect(np.array_equal(first, second), f"{label} draws differently from the same seed")
    slots = sorted(slot for block in space.blocks for slot in block)
    _expect(slots == list(range(len(space.sizes))), f"{label}: `blocks` must hold each slot once")
    rng, keys = np.random.default_rng(seed), set()
    try:
        for batch in _walk(problem, seed):
            states = batch[name]
            _expect(((states >= 0) & (states < space.sizes)).all(), f"{label} leaves its `sizes`")
            mask = space.mask(states)
            _expect(
                mask.shape == (len(states), space.n_moves) and mask.dtype == bool,
                f"{label}: `mask` must be booleans of shape (states, n_moves)",
            )
            for state, move in zip(states, random_moves(mask, rng), strict=True):
                if move >= 0:
                    _check_move(space, label, state, move)
            keys |= set(map(bytes, np.asarray(space.key(batch, states), np.int64)))
            _check_features(problem, batch)
    except PluginError as error:
        raise AssertionError(str(error)) from error
    if len(problem.spaces) == 1 and space.free and space.count <= _MOST_LISTED:
        for chunk in space.enumerate(next(iter(batch)), {}):
            keys -= set(map(bytes, np.asarray(space.key(problem.batch(chunk), chunk), np.int64)))
        _expect(not keys, f"{label}: `enumerate` misses states that moves reach")


def _walk(problem: Problem, seed: int) -> Iterator[Batch]:
    rng, space = np.random.default_rng(seed), problem.space
    batch = problem.batch(space.sample(_STATES, rng))
    for _ in range(_STEPS):
        yield batch
        try:
            moved = space.move(batch.states, random_moves(space.mask(batch.states), rng))
        except ValueError as error:
            raise AssertionError(f"a space's `mask` or `move` failed: {error}") from error
        batch = batch.moved(moved)


def _check_move(space: Space, label: str, state: np.ndarray, move: int) -> None:
    given = state[None].copy()
    after = space.move(given, np.array([move]))
    _expect((given == state).all(), f"{label}: `move` writes to its argument")
    _expect((after != state).any(), f"{label}: move {move} is allowed, but changes nothing")
    if space.reversible:
        moves = np.flatnonzero(space.mask(after)[0])
        neighbours = space.move(after.repeat(len(moves), 0), moves)
        undone = (neighbours == state).all(1).any()
        _expect(undone, f"{label}: no move undoes move {move}; set `reversible = False`")


def _check_pruning(problem: Problem, name: str, solutions: Batch) -> None:
    prune = problem.terms[name].prune
    space = [space for space in problem.spaces if space in problem.composition.reads[name]][-1]
    # A space with its own listing has its own idea of a partial state.
    if prune is None or type(problem.spaces[space]).enumerate is not Space.enumerate:
        return
    for state in solutions:
        slots = state[space]
        kept = all(prune(state, slots[None, : n + 1])[0] for n in range(len(slots)))
        _expect(kept, f"constraint '{name}' prunes the state {slots.tolist()}, where it holds")


def _check_features(problem: Problem, batch: Batch) -> None:
    for space in problem.spaces:
        finite = np.isfinite(problem.features(batch, space)).all(axis=(0, 1))
        for name, ok in zip(problem.feature_names(space), finite, strict=True):
            _expect(ok, f"the feature {name} is not finite")


def _expect(condition: object, message: str) -> None:
    if not condition:
        raise AssertionError(message)
