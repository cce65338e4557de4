"""The lattice maps that keep a threefold's intersection numbers, c2 and Kähler cone."""

import numpy as np

from cyquest import Unsuitable

MAX_SYMMETRIES = 50_000


def automorphisms(kappa: np.ndarray, c2: np.ndarray, rays: np.ndarray) -> list[np.ndarray]:
    """Matrices that act on rows, with the identity first.

    Each permutes the rays, and so is fixed by the images of some that form a basis.
    """
    from scipy.linalg import qr

    # They fix the sum of the rays too, and so keep kappa(sum, ., .), which is not degenerate.
    gram = rays.astype(object) @ (kappa @ rays.sum(axis=0)) @ rays.T
    gram = np.unique(gram.ravel(), return_inverse=True)[1].reshape(gram.shape)
    marks = np.column_stack([rays @ c2, gram.diagonal(), np.sort(gram)])
    frame = qr(rays.T, pivoting=True)[2][: len(c2)]
    images = np.empty((1, 0), np.int64)
    for depth, ray in enumerate(frame):
        alike = np.flatnonzero((marks == marks[ray]).all(axis=1))
        fits = gram[:, alike][images] == gram[frame[:depth], ray, None]
        kept, image = np.nonzero(fits.all(axis=1))
        images = np.column_stack([images[kept], alike[image]])
        if len(images) > MAX_SYMMETRIES:
            raise Unsuitable(f"the threefold may have over {MAX_SYMMETRIES:,} symmetries")
    # Floats only propose each matrix: the tests are exact.
    matrices = np.rint(np.linalg.inv(rays[frame]) @ rays[images]).astype(np.int64)
    matrices = matrices[(rays[frame] @ matrices == rays[images]).all(axis=(1, 2))]
    in_order = sorted(rays.tolist())
    found = [
        matrix
        for matrix in matrices
        if sorted((rays @ matrix).tolist()) == in_order
        and np.array_equal(matrix @ c2, c2)
        and np.array_equal(matrix @ np.tensordot(matrix, kappa, 1) @ matrix.T, kappa)
    ]
    return sorted(found, key=lambda matrix: not np.array_equal(matrix, np.eye(len(c2))))
