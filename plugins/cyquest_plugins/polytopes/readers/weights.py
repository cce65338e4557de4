"""Weight systems in PALP's notation, combined ones and quotients included."""

import re
from collections.abc import Iterable

import numpy as np

from cyquest import UserError

from .. import lattice
from ..kernels import Ints
from . import stated
from .record import COMMENT, Line, Written, integers, longest_run, words_in
from .tables import cells_in

MAX_DEGREE = 10**7
MAX_MONOMIALS = 10**6

_LABEL = re.compile(r"(id|index|no|nr|number|name|label|chi|euler.*|#)?", re.IGNORECASE)
_QUOTIENT = re.compile(r"/\s*Z(\d+):([-\d\s]*)", re.IGNORECASE)


def are_most(lines: Iterable[Line]) -> bool:
    """Whether most rows are weight systems, or there are too few to be a matrix."""
    names: list[str] = []
    rows, valid = [], 0
    for _, line in lines:
        text = stated.without_statements(COMMENT.sub("", line))
        if len(run := longest_run(text.partition("/")[0])) > 2:
            rows.append(run)
            valid += is_valid(run) or is_valid(_named(text, names)[0])
        elif text.strip():
            names = cells_in(text.strip())
    negative = any(cell.startswith("-") for cells in rows for cell in cells)
    return 2 * valid > len(rows) or (0 < len(rows) <= 2 and not negative)


def is_valid(cells: list[str]) -> bool:
    try:
        _systems(cells)
    except UserError:
        return False
    return True


def read(line: str, names: list[str]) -> Written:
    """The weight system on a line. `names` are the words above it, which may name its columns."""
    cells, fields = _named(line, names)
    return Written(_newton_polytope(cells, line), True, stated.in_fields(fields))


def _named(line: str, names: list[str]) -> tuple[list[str], dict[str, str]]:
    """The weights' cells, and the other cells by the names of their columns."""
    cells, fields = cells_in(line.strip()), {}
    if len(cells) == len(names) > 1:
        pairs = list(zip(names, cells, strict=True))
        fields = {n: cell for n, cell in pairs if stated.field_name(n) or _LABEL.fullmatch(n)}
        line = " ".join(cell for name, cell in pairs if name not in fields)
    words = words_in(re.split(r"/\s*[Zz]", line)[0])
    # Labels may stand before the numbers and notes after them, but a damaged number is an error.
    numeric = [place for place, word in enumerate(words) if re.fullmatch(r"[-+]?\d[^:]*", word)]
    return words[numeric[0] : numeric[-1] + 1] if numeric else [], fields


def _systems(cells: list[str]) -> Ints:
    """One row of weights for each degree."""
    numbers = integers(cells, "in the weight system")
    if not numbers or min(numbers) < 0 or max(numbers) > MAX_DEGREE:
        raise UserError(f"weights and degrees must lie between 0 and {MAX_DEGREE:,}")
    if 2 * numbers[-1] == sum(numbers):
        if len(numbers) == 5:
            raise UserError(
                f"the degree is missing or last: write it first, as {sum(numbers)} for a threefold "
                f"with these five weights, or as {numbers[-1]} for a K3 surface with four"
            )
        numbers = numbers[-1:] + numbers[:-1]
    for count in range(1, max(lattice.DIMENSIONS) + 1):
        if len(numbers) % count == 0:
            table = np.array(numbers).reshape(count, -1)
            degrees, weights = table[:, 0], table[:, 1:]
            if degrees.all() and (weights.sum(axis=1) == degrees).all():
                if not weights.any(axis=0).all():
                    raise UserError("a coordinate has weight 0 in every weight system")
                dim = weights.shape[1] - np.linalg.matrix_rank(weights)
                if dim not in lattice.DIMENSIONS:
                    raise UserError(f"the weights give dimension {dim}; it must be 3, 4 or 5")
                return weights
    raise UserError(
        f"as a weight system, the degree {numbers[0]} is not the sum of the weights, "
        f"{sum(numbers[1:])}; if the degree is missing, write it first"
    )


def _newton_polytope(cells: list[str], notes: str) -> Ints:
    """The vertices of the hull of the monomials, with the product of all variables at 0."""
    weights = _systems(cells)
    basis = _lattice(weights, notes)
    exponents = _monomials(weights) - 1
    points = np.rint(exponents @ np.linalg.pinv(basis)).astype(np.int64)
    # This exact test also drops the monomials that a quotient does not leave invariant.
    points = points[(points @ basis == exponents).all(axis=1)]
    try:
        return lattice.dual_vertices(lattice.dual_vertices(points))
    except UserError:
        raise UserError("the weight system's Newton polytope is not reflexive") from None


def _lattice(weights: Ints, notes: str) -> Ints:
    """A reduced basis of the exponents of degree 0 that every quotient leaves invariant."""
    from flint import fmpz_mat

    size = weights.shape[1]
    quotients = _QUOTIENT.findall(notes)
    if len(quotients) != len(re.findall(r"/\s*[Zz]", notes)) or len(quotients) > size:
        raise UserError("quotients are written like '/Z5: 0 1 2 3 4', at most one a coordinate")
    equations = [row + [0] * len(quotients) for row in weights.tolist()]
    for k, (order, text) in enumerate(quotients):
        phases = integers(text.split(), "in the quotient")
        if len(phases) != size or not 0 < float(order) <= MAX_DEGREE:
            raise UserError(f"the quotient /Z{order:.20} needs a positive order and {size} phases")
        equations.append(phases + [int(order) * (j == k) for j in range(len(quotients))])
    echelon, change = fmpz_mat(equations).transpose().hnf(True)
    kernel = [row[:size] for row in change.tolist()[echelon.rank() :]]
    basis = np.array(fmpz_mat(kernel).lll().tolist(), dtype=object)
    if np.abs(basis).max() > MAX_DEGREE:
        raise UserError("the weight system's Newton polytope is not reflexive")
    return basis.astype(np.int64)


def _monomials(weights: Ints) -> Ints:
    """The exponents of every monomial that has the degrees of the Calabi-Yau equation."""
    # Heavy variables first: they have few powers, and each degree fixes its last variable's.
    order = np.argsort(-weights.max(axis=0), kind="stable")
    exponents = np.zeros((1, len(order)), np.int64)
    for step, k in enumerate(order):
        acts = weights[:, k] > 0
        left = (weights.sum(axis=1) - exponents @ weights.T)[:, acts]
        most = (left // weights[acts, k]).min(axis=1)
        ends = ~weights[acts][:, order[step + 1 :]].any(axis=1)
        if ends.any():
            exponents[:, k] = most
            exponents = exponents[(left == np.outer(most, weights[acts, k]))[:, ends].all(axis=1)]
            continue
        counts = most + 1
        if counts.sum() > MAX_MONOMIALS:
            raise UserError(f"the weight system is past the limit of {MAX_MONOMIALS:,} monomials")
        exponents = np.repeat(exponents, counts, axis=0)
        exponents[:, k] = np.arange(len(exponents)) - np.repeat(counts.cumsum() - counts, counts)
    return exponents
