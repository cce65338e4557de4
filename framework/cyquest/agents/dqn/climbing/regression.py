"""Linear models that learn online, and slowly forget."""

import numpy as np

from cyquest.agents.dqn.climbing.kernels import kalman


class Regression:
    """One linear model for each of some groups, all with the same inputs and outputs.

    Args:
        prior: The covariance of the weights before anything is learnt; see `kalman` for the rest.
    """

    def __init__(
        self,
        prior: np.ndarray,
        outputs: int,
        groups: int = 1,
        *,
        noise: float = 0.0,
        relative_noise: float = 0.0,
        drift: float,
        limit: float = np.inf,
    ) -> None:
        self.weights = np.zeros((groups, outputs, len(prior)), np.float32)
        self._covariances = np.tile(prior, (groups, 1, 1))
        self._settings = noise, relative_noise, drift, limit

    def predict(self, inputs: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
        """(rows, outputs)."""
        if groups is None:
            return inputs @ self.weights[0].T
        if len(groups) and groups.min() == groups.max():
            return inputs @ self.weights[groups[0]].T
        return np.einsum("ri,roi->ro", inputs, self.weights[groups])

    def learn(
        self, inputs: np.ndarray, outputs: np.ndarray, groups: np.ndarray | None = None
    ) -> None:
        kalman(
            self.weights,
            self._covariances,
            np.ascontiguousarray(inputs, np.float32),
            np.ascontiguousarray(outputs, np.float64),
            np.zeros(len(inputs), np.int64) if groups is None else groups,
            *self._settings,
        )
