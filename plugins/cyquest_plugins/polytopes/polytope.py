"""A reflexive polytope, and what the searches need to know about it."""

from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cyquest import UserError

from . import lattice, symmetry
from .basis import default_basis
from .bridge import import_cytools, keep_global_seed
from .kernels import Ints
from .symmetry import Symmetry


class Polytope:
    """A reflexive polytope of dimension 3 to 5 in the N lattice. Its arrays are read-only.

    `vertices` is a CYTools polytope, or a matrix whose rows or columns have the polytope as their
    hull: their order, repeats and points that are no vertices change nothing.

    Attributes:
        all_points: Every lattice point in CYTools' order: the origin, then by falling number
            of facets that hold the point, then by coordinates.
        points: The points that are triangulated: `all_points` without those interior to facets.
        reduced_points: `points` in a lattice basis where they are small, for arithmetic that
            a skewed basis would spoil.
        vertices: The vertices, in the order of `points`.
        normals: The dual's vertices n, one for each facet n.x >= -1.
        incidence: Whether each of `points` (rows) lies in each facet (columns).

    Examples:
        >>> quintic = Polytope([[1,0,0,0], [0,1,0,0], [0,0,1,0], [0,0,0,1], [-1,-1,-1,-1]])
        >>> quintic.h11, quintic.h21, len(quintic.symmetries)
        (1, 101, 120)
    """

    def __init__(self, vertices: Any, name: str | None = None) -> None:
        given = lattice.as_points(vertices)
        self.name = name
        self.dim: int = given.shape[1]
        self._basis, self._inverse = lattice.reducing_basis(given)
        normals = lattice.reflexive_normals(given, self._basis, self._inverse)
        reduced = lattice.lattice_points(given @ self._basis)
        if len(reduced) > lattice.MAX_POINTS:
            raise UserError(
                f"the polytope has {len(reduced):,} points; the limit is {lattice.MAX_POINTS:,}"
            )

        dual = normals @ self._basis.T
        order = np.lexsort(dual.T[::-1])
        self.normals: Ints = _frozen(dual[order])
        self._reduced_normals = normals[order]

        points = reduced @ self._inverse
        incidence = reduced @ self._reduced_normals.T == -1
        n_facets = incidence.sum(axis=1)
        order = np.lexsort((*points.T[::-1], -n_facets, n_facets > 0))
        count = np.count_nonzero(n_facets != 1)
        self.all_points: Ints = _frozen(points[order])
        self._all_reduced = _frozen(reduced[order])
        self.points: Ints = self.all_points[:count]
        self.reduced_points: Ints = self._all_reduced[:count]
        self.incidence: NDArray[np.bool_] = _frozen(incidence[order[:count]])
        self._bit_sets: dict[int, set[int]] = {}

    def __repr__(self) -> str:
        return f"Polytope({self.vertices.tolist()})"

    def __str__(self) -> str:
        numbers = ", ".join(f"{name} = {value}" for name, value in self.hodge_numbers.items())
        return f"{self.name}, {self.dim}D, {numbers}" if self.name else f"{self.dim}D, {numbers}"

    @cached_property
    def _vertex_indices(self) -> Ints:
        # The normals of a point's facets add up to a functional that is least on the point's
        # face. Where the face is a vertex, no other point reaches that least value.
        able = np.flatnonzero(self.incidence.sum(axis=1) >= self.dim)
        values = self.reduced_points[able] @ (self.incidence[able] @ self._reduced_normals).T
        return able[(values == values.diagonal()).sum(axis=0) == 1]

    @cached_property
    def vertices(self) -> Ints:
        return _frozen(self.points[self._vertex_indices])

    def faces(self, dim: int) -> tuple[Ints, ...]:
        """The faces of one dimension, each as rising indices into `points`, in CYTools' order."""
        faces = self._face_bit_sets(dim)
        members = ([k for k in range(face.bit_length()) if face >> k & 1] for face in faces)
        return tuple(_frozen(np.array(face, dtype=np.int64)) for face in sorted(members))

    def _face_bit_sets(self, dim: int) -> set[int]:
        if dim not in self._bit_sets:
            facets = lattice.bit_sets(self.incidence.T)
            faces = set(facets)
            for _ in range(self.dim - 1 - dim):
                faces = lattice.subfaces(faces, facets)
            self._bit_sets[dim] = faces
        return self._bit_sets[dim]

    @cached_property
    def two_faces(self) -> tuple[Ints, ...]:
        """The 2-faces, each as rising indices into `points`."""
        return self.faces(2)

    @cached_property
    def dual_edge_lengths(self) -> Ints:
        """The lattice length of the edge dual to each 2-face of a 4D polytope."""
        if self.dim != 4:
            raise UserError(f"2-faces are dual to edges in 4D, and this polytope is {self.dim}D")
        holders = np.array([self.incidence[face].all(axis=0) for face in self.two_faces])
        return _frozen(_edge_lengths(holders, self._reduced_normals))

    @cached_property
    def picard_rank(self) -> int:
        """The number of divisor classes of the generic hypersurface; h11 from 4D on."""
        return _picard_rank(self.incidence, self._reduced_normals)

    @property
    def h11(self) -> int:
        """The Hodge number h11 of the Calabi-Yau hypersurface: 20 for the K3 of a 3D polytope."""
        return 20 if self.dim == 3 else self.picard_rank

    @cached_property
    def h21(self) -> int:
        """The Hodge number h21 of the Calabi-Yau hypersurface."""
        if self.dim == 3:
            return 0
        if self.dim == 4:
            return self._mirror_picard_rank
        # Batyrev and Dais: pairs of points interior to a 2-face and to its dual 2-face.
        vertex_incidence = self.incidence[self._vertex_indices]
        total = 0
        for face in self.two_faces:
            holders = self.incidence[face].all(axis=0)
            corners = vertex_incidence[:, holders].all(axis=1)
            inside = (self.incidence[face] == holders).all(axis=1).sum()
            if inside:
                total += inside * (self._dual_incidence == corners).all(axis=1).sum()
        return int(total)

    @cached_property
    def hodge_numbers(self) -> dict[str, int]:
        """The numbers that tell the hypersurface from its mirror, by name."""
        if self.dim == 3:
            return {"picard_rank": self.picard_rank}
        numbers = {"h11": self.h11, "h21": self.h21}
        return numbers if self.dim == 4 else numbers | {"h31": self._mirror_picard_rank}

    @cached_property
    def favorable(self) -> bool:
        """Whether every divisor class of the hypersurface comes from the toric variety."""
        return self.picard_rank == _toric_rank(self.incidence, self.dim)

    @cached_property
    def fundamental_group_order(self) -> int:
        """The order of the hypersurface's fundamental group, from 4D on.

        It is the index of the lattice that `points` span (Batyrev and Kreuzer, math/0505432).
        """
        return lattice.index_of_span(self.reduced_points)

    @cached_property
    def _dual_incidence(self) -> NDArray[np.bool_]:
        dual_points = lattice.lattice_points(self._reduced_normals)
        return dual_points @ self.reduced_points[self._vertex_indices].T == -1

    @property
    def dual_point_count(self) -> int:
        """The number of lattice points of the dual polytope."""
        return len(self._dual_incidence)

    @property
    def _mirror_picard_rank(self) -> int:
        return _picard_rank(self._dual_incidence, self.reduced_points[self._vertex_indices])

    @cached_property
    def divisor_basis(self) -> Ints:
        """CYTools' default basis of divisors, as indices into `points`."""
        if (basis := default_basis(self.points)) is None:
            with keep_global_seed():
                basis = self.to_cytools().glsm_basis(points=range(len(self.points)))
        return _frozen(np.array(basis, dtype=np.int64))

    @cached_property
    def symmetries(self) -> tuple[Symmetry, ...]:
        """The lattice automorphisms, with the identity first."""
        vertices = self.reduced_points[self._vertex_indices]
        matrices = symmetry.automorphisms(vertices, self._reduced_normals)
        permutations = symmetry.permutations(self._all_reduced, matrices)
        order = np.lexsort(permutations[:, self._vertex_indices[::-1]].T)
        matrices = self._basis @ matrices[order] @ self._inverse
        return tuple(map(Symmetry, _frozen(matrices), _frozen(permutations[order])))

    def dual(self) -> "Polytope":
        """The dual polytope, whose hypersurface is the mirror."""
        return Polytope(self.normals)

    def to_cytools(self) -> Any:
        """A new CYTools polytope, whose labels are the indices into `all_points`."""
        return import_cytools().Polytope(self.vertices.tolist())

    def describe(self) -> dict[str, Any]:
        """What the polytope is, as plain JSON."""
        sizes = Counter(sorted(map(int.bit_count, self._face_bit_sets(2))))
        # All 16 polytopes with a fundamental group have h11 <= 4, which spares the others FLINT.
        order = self.fundamental_group_order if self.dim == 4 and self.h11 <= 4 else 1
        return {
            "name": self.name,
            "dimension": self.dim,
            **self.hodge_numbers,
            "favorable": self.favorable,
            **({"fundamental_group": f"Z{order}"} if order > 1 else {}),
            "vertices": self.vertices.tolist(),
            "points": len(self.points),
            "points_interior_to_facets": len(self.all_points) - len(self.points),
            "facets": len(self.normals),
            "two_faces": sizes.total(),
            "two_faces_by_points": {str(size): count for size, count in sizes.items()},
        }


def _frozen(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


def _edge_lengths(holders: NDArray[np.bool_], normals: Ints) -> Ints:
    """The lattice length of the dual edge between the two facets that each row marks."""
    ends = normals[holders.nonzero()[1]]
    return np.gcd.reduce(ends[::2] - ends[1::2], axis=1)


def _toric_rank(incidence: NDArray[np.bool_], dim: int) -> int:
    """The rank of the toric divisors that meet the hypersurface."""
    return int(np.count_nonzero(incidence.sum(axis=1) > 1)) - dim


def _picard_rank(incidence: NDArray[np.bool_], normals: Ints) -> int:
    """Batyrev's formula: a divisor inside a face of codimension 2 splits along the dual edge."""
    n_facets = incidence.sum(axis=1)
    pieces = _edge_lengths(inside, normals).sum() if len(inside := incidence[n_facets == 2]) else 0
    return int(np.count_nonzero(n_facets > 2) + pieces) - normals.shape[1]
