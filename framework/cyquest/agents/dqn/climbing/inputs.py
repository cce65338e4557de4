"""The candidates as the Q-network sees them. No column depends on the term or on the space."""

import numpy as np

from cyquest.agents.dqn.climbing.candidates import CROSS, REDRAW, TOGETHER, Candidates

CANDIDATE = ("promise", "log_promise", "margin", "doubt", "chance", "known", "new", "bonus", "luck")
KIND = ("together", "cross", "redraw")
LANE = ("bar", "solved", "tries", "idle")
COLUMNS = [f"climb:{name}" for name in CANDIDATE + KIND + LANE]


def rewards_of(margins: np.ndarray) -> np.ndarray:
    """A move that is taken earns more, the further it clears the bar."""
    return np.log1p(np.maximum(margins, 0) + 0.05)


def rows_of(
    own: Candidates, margins: np.ndarray, luck: np.ndarray, lanes: np.ndarray, draws: np.ndarray
) -> np.ndarray:
    """(lanes, places, columns).

    `promise` is a hand rule for the reward: the expected margin, if the error is about normal.
    For a move with no forecast it is its kind's recent mean reward, `luck`, times a random draw.
    """
    doubts, chances, bonuses, new = own.doubts, own.chances, own.bonuses, own.features[..., 0]
    widths = 0.58 * doubts + 1e-3
    promise = np.log1p(widths * np.logaddexp(0, margins / widths) + 0.05 * (margins >= 0))
    promise = np.where(lanes[:, 1:2], chances * promise, promise + 2 * chances)
    promise[:, CROSS:] = luck[CROSS:] * draws
    rows = np.zeros((len(COLUMNS), *margins.shape), np.float32)
    rows[0], rows[1], rows[2] = promise, np.log(promise + 0.003) / 3, np.arcsinh(margins)
    rows[3], rows[4], rows[5], rows[6] = np.log1p(doubts), chances, doubts == 0, new
    rows[7], rows[8] = bonuses, luck
    rows[9, :, TOGETHER] = rows[10, :, CROSS] = rows[11, :, REDRAW] = 1
    rows[-len(LANE) :] = lanes.T[..., None]
    return np.ascontiguousarray(rows.transpose(1, 2, 0))
