"""Independent checks of divisors and Mori rays, through CYTools and none of the fast kernels."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, permutations, product

import numpy as np

from cyquest import InvalidSolution
from cyquest_plugins.threefold.reference import LISTED_H11, Geometry, Record, Reference


def surfaces(geometry: Geometry) -> Iterator[tuple[int, list[int], dict[str, bool]]]:
    """For each prime divisor: its point, its Hodge numbers, and which terms count it."""
    forms: dict[int, dict[tuple[int, int], int]] = defaultdict(lambda: defaultdict(int))
    for triple, number in geometry.component_numbers.items():
        for s, i, j in permutations(triple):
            forms[s][i, j] = number
    holes: dict[int, tuple[int, int]] = {}
    for dim in 0, 1:
        for face in geometry.polytope.faces(dim):
            genus = len(face.dual_face().interior_points())
            inside = face.labels_int if dim else face.labels
            holes |= dict.fromkeys(inside, (genus, 0) if dim else (0, genus))
    chern = geometry.cy.second_chern_class()
    for s, point in enumerate(geometry.component_points):
        form, (h01, h02) = forms[s], holes.get(point, (0, 0))
        c2 = int(chern[point]) // geometry.component_points.count(point)
        cube, others = form[s, s], {i for i, _ in form} - {s}
        if 12 * (1 - h01 + h02) != 2 * cube + c2:
            raise InvalidSolution(f"the divisor of point {point} breaks Noether's formula")
        hodge = [1, h01, h02, cube + c2 - 2 + 4 * h01 - 2 * h02]
        del_pezzo = not (h01 or h02) and cube > 0 and all(form[s, i] <= 0 for i in others)
        pairs = product(others, repeat=2)
        kinds = {
            "rigid_divisors": not (h01 or h02),
            "del_pezzos": del_pezzo,
            "diagonal_del_pezzos": del_pezzo
            and all(cube * form[i, j] == form[s, i] * form[s, j] for i, j in pairs),
            "k3_divisors": hodge == [1, 0, 1, 20] and not any(form[s, i] for i in others),
        }
        yield point, hodge, kinds


def verify_hodge_numbers(record: Record) -> None:
    """Check each divisor's Hodge numbers, from the dual faces and from D³ + c2.D."""
    recorded = record["divisor_hodge_numbers"]
    for point, hodge, _ in surfaces(Reference(record).geometry):
        if recorded[point - 1] != hodge:
            raise InvalidSolution(f"point {point} has {hodge}, not {recorded[point - 1]}")


def verify_count(term: str, record: Record) -> None:
    """Check a count of divisors, by the definitions in full."""
    count = sum(kinds[term] for _, _, kinds in surfaces(Reference(record).geometry))
    if count != record["values"][term]:
        raise InvalidSolution(f"there are {count}, not {record['values'][term]}")


def verify_mori_generators(record: Record) -> None:
    """Check that the value counts `mori_rays`, which `verify_mori_rays` checks in turn."""
    if len(record["mori_rays"]) != record["values"]["mori_generators"]:
        raise InvalidSolution(f"there are {len(record['mori_rays'])} rays")


def verify_mori_rays(record: Record) -> None:
    """Check that the rays are walls of K, that they generate all, and that none is redundant."""
    from scipy.optimize import nnls

    geometry = Reference(record).geometry
    listed = len(geometry.default_basis) <= LISTED_H11
    walls = {*map(tuple, geometry.walls.tolist() if listed else _possible_facets(geometry))}
    rays = np.array(record["mori_rays"])

    def is_generated(wall: np.ndarray, others: np.ndarray) -> bool:
        if not len(others):
            return False
        weights, distance = nnls(others.T, wall, maxiter=100 * len(rays))
        return distance < 1e-12 * (np.linalg.norm(wall) + weights.sum())

    for number, ray in enumerate(rays):
        if tuple(ray.tolist()) not in walls:
            raise InvalidSolution(f"ray {number} is no generator of the Mori cap")
        if is_generated(ray, np.delete(rays, number, axis=0)):
            raise InvalidSolution(f"ray {number} is not extremal")
    for wall in walls.difference(map(tuple, rays.tolist())):
        if not is_generated(np.array(wall), rays):
            raise InvalidSolution(f"the rays do not generate the curve {list(wall)}")


def _possible_facets(geometry: Geometry) -> Iterator[list[int]]:
    """The walls of K, less those that the second rule of mori.py proves redundant."""
    points, polytope = geometry.points, geometry.polytope
    joined = {edge for triangle in geometry.triangles for edge in permutations(triangle, 2)}
    faces = [set(face.labels) for face in polytope.faces(2)]
    near = {p: set().union(*(face for face in faces if p in face)) for p in range(len(points))}
    facets = [(set(f.labels_bdry), f.dual_face().vertices()[0]) for f in polytope.facets()]
    for face in faces:
        (one, normal), (other, opposite) = (facet for facet in facets if face <= facet[0])
        tilt = np.abs(points @ (normal - opposite))
        triangles = [triangle for triangle in geometry.triangles if face.issuperset(triangle)]
        for first, second in combinations(triangles, 2):
            if len(beyond := set(second).difference(first)) == 1:
                yield geometry.circuit({beyond.pop(): 1}, first).tolist()
        for triangle in triangles:
            apexes = (
                [p for p in side if all((a, p) in joined or a not in near[p] for a in triangle)]
                for side in (one - face, other - face)
            )
            for p, q in product(*apexes):
                common = np.gcd(tilt[p], tilt[q])
                start = {p: tilt[q] // common, q: tilt[p] // common}
                yield geometry.circuit(start, triangle).tolist()
