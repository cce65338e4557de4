"""A polytope's sections by linear subspaces, and the list of those that are reflexive."""

from collections.abc import Callable, Iterator

import numpy as np

from cyquest import UserError, depth_first
from cyquest_plugins.polytopes import Polytope, lattice

from . import kernels
from .kernels import Bools, Ints

_CHUNK = 1 << 16

Position = list[int]
Chunks = Iterator[tuple[Ints, Position]]
"""Bases of subspaces in chunks, each with the position from which the list goes on after it."""


class Sections:
    """The sections of one polytope. A subspace is a row of indices into `generators`.

    A vertex of a section of dimension d lies on a face of codimension d or more. So the
    boundary points are sorted by the dimension of their face, and the first `counts[d]` of them
    are enough to span every reflexive section of dimension d.

    Attributes:
        labels: Each generator's index into the polytope's `all_points`.
        generators: Their coordinates in a reduced basis.
        pairing: Their products with the facets' normals.
        face_dims: The dimension of the face that each is interior to.
        points: The polytope's `points` in the same basis.

    Examples:
        >>> from cyquest_plugins.polytopes import named
        >>> sections = Sections(named("delta4"))
        >>> sum(len(bases) for bases, _ in sections.reflexive(2))
        1
    """

    def __init__(self, polytope: Polytope) -> None:
        self.polytope = polytope
        n = polytope.dim
        basis, inverse = lattice.reducing_basis(polytope.all_points)
        reduced, normals = polytope.all_points @ basis, polytope.normals @ inverse.T
        pairing = reduced @ normals.T
        facets = np.where(pairing[1:] == -1, np.arange(len(normals)), -1)
        face_dims = n - kernels.spans(normals, facets)[0]
        order = face_dims.argsort(kind="stable")
        self.labels: Ints = order + 1
        self.face_dims: Ints = face_dims[order]
        self.generators: Ints = reduced[self.labels]
        self.pairing: Ints = pairing[self.labels]
        self.points: Ints = reduced[: len(polytope.points)]
        self.counts: Ints = self.face_dims.searchsorted(n - np.arange(n), side="right")
        self._shallow = (self.pairing.max(axis=1) <= 3).nonzero()[0]
        self._corners = kernels.corners(self.pairing[self.face_dims == 0] == -1, n)

    def check_dim(self, dim: int) -> None:
        """Refuse a dimension that no proper section has."""
        n = self.polytope.dim
        if not 1 <= dim < n:
            raise UserError(f"a fibre of a {n}D polytope has dimension 1 to {n - 1}, not {dim}")

    def are_reflexive(self, chosen: Ints) -> Bools:
        """Whether each section is a lattice polytope, which makes it reflexive."""
        return kernels.lattice_sections(self.generators, self.pairing, *self._corners, chosen)

    def candidates(self, dim: int) -> Ints:
        """Generators that are enough to span every reflexive section of this dimension."""
        if dim != 2:
            return np.arange(self.counts[dim])
        # Every reflexive polygon holds that of P2, P1 x P1 or P(1,1,2), whose points pair with no
        # point of the dual to more than 3.
        return self._shallow

    def reflexive(self, dim: int, position: Position | None = None) -> Chunks:
        """The first basis of each subspace of this dimension that cuts out a fibre."""
        for bases, after in self.subspaces(self.candidates(dim), dim, position):
            found = bases[self.are_reflexive(bases)]
            yield kernels.first_bases(self.generators, found)[:, :dim], after

    def subspaces(self, among: Ints, rank: int, position: Position | None = None) -> Chunks:
        """A basis of each subspace of this rank that some of these generators span."""
        points, step = self.generators[among], _CHUNK // max(len(among), 1)

        def longer(bases: Ints) -> tuple[int, Callable[[int], Ints]]:
            count = -(-len(bases) // step) if bases.shape[1] < rank else 0
            return count, lambda i: kernels.grow_bases(points, bases[i * step : (i + 1) * step])

        tree = depth_first(np.empty((1, 0), np.int64), longer, position)
        return ((among[bases], after) for bases, after in tree if bases.shape[1] == rank)

    def members(self, chosen: Ints) -> Ints:
        """The generators that lie in one subspace."""
        ranks, equations = kernels.spans(self.generators, chosen[None])
        return np.flatnonzero(~(self.generators @ equations[0, ranks[0] :].T).any(axis=1))

    def vertices(self, chosen: Ints) -> Ints:
        """The vertices of one reflexive section, in the polytope's own coordinates."""
        members = self.members(chosen)
        on = (self.pairing[members] == -1).astype(np.int64)
        shared = on @ on.T
        # Any other point shares all of its facets with the vertices of its face.
        alone = (shared == shared.diagonal()).sum(axis=0) == 1
        return self.polytope.all_points[self.labels[members[alone]]]


def fibres(polytope: Polytope, dim: int = 2) -> list[Ints]:
    """The vertices of every reflexive section of one dimension.

    Examples:
        >>> from cyquest_plugins.polytopes import named
        >>> [fibre.tolist() for fibre in fibres(named("delta4"))]
        [[[-1, -1, 0, 0], [0, 1, 0, 0], [1, 0, 0, 0]]]
    """
    sections = Sections(polytope)
    sections.check_dim(dim)
    return [sections.vertices(basis) for bases, _ in sections.reflexive(dim) for basis in bases]
