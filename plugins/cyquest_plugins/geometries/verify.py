"""The numbers of a recorded `geometry`, by polynomial arithmetic and CYTools' cones."""

import math
from collections.abc import Mapping
from itertools import permutations, product
from typing import Any

import numpy as np

from cyquest_plugins.polytopes import import_cytools


def numbers_of(geometry: Mapping[str, Any]) -> tuple[np.ndarray, ...]:
    """kappa, c2, and the cone's rays and walls, in the geometry's own basis."""
    if "configuration" in geometry:
        kappa, c2 = _complete_intersection(geometry["configuration"])
    else:
        kappa, c2 = (np.array(geometry[k]) for k in ("intersection_numbers", "second_chern_class"))
    if kappa.ndim == 2:
        rows, kappa = kappa.tolist(), np.zeros((len(c2),) * 3, np.int64)
        for *triple, value in rows:
            for order in permutations(triple):
                kappa[order] = value
    rays = np.array(geometry.get("kahler_rays", np.eye(len(c2), dtype=int)))
    return kappa, c2, rays, import_cytools().Cone(rays).hyperplanes()


def _complete_intersection(configuration: list[list[int]]) -> tuple[np.ndarray, np.ndarray]:
    """c(X) is the product of the (1 + J_r)^(n_r + 1), divided by that of the (1 + equation)."""
    from flint import fmpz_mpoly_ctx

    dimensions, *equations = zip(*configuration, strict=True)
    classes = fmpz_mpoly_ctx.get(("J", len(dimensions)), "lex").gens()
    volume_form, c1, c2 = classes[0] ** 0, 0 * classes[0], 0 * classes[0]
    for j, n in zip(classes, dimensions, strict=True):
        c1, c2 = c1 + (n + 1) * j, c2 + (n + 1) * j * c1 + math.comb(n + 1, 2) * j**2
    for degrees in equations:
        equation = sum(degree * j for degree, j in zip(degrees, classes, strict=True))
        c1, c2 = c1 - equation, c2 - c1 * equation + equation**2
        volume_form *= equation
        for j, n in zip(classes, dimensions, strict=True):
            volume_form %= j ** (n + 1)

    def integral(form: Any) -> int:
        return int((volume_form * form)[dimensions])

    kappa = np.array([integral(a * b * c) for a, b, c in product(classes, repeat=3)])
    return kappa.reshape((len(classes),) * 3), np.array([integral(c2 * j) for j in classes])
