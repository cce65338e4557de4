"""Terms as users write them: plain functions, with no features and no tuning.

Load them with CYQUEST_PLUGINS. `CASES` has the overrides of each case that compares the agents.
"""

import numpy as np

import cyquest


def _logs(state):
    return np.log10(state["divisor_volumes"].clip(1e-9))


@cyquest.objective
def even_divisors(state) -> float:
    """Minus the spread of the divisors' log volumes."""
    return -_logs(state).std()


@cyquest.objective
def median_gap(state) -> float:
    """log10 of the median divisor volume over the least."""
    logs = _logs(state)
    return np.median(logs) - logs.min()


@cyquest.objective
def qcd_candidates(state) -> float:
    """The number of divisors with a volume between 25 and 40."""
    volumes = state["divisor_volumes"]
    return ((volumes > 25) & (volumes < 40)).sum()


@cyquest.objective
def stiff_metric(state) -> float:
    """log10 of the trace of the Kähler metric."""
    return np.log10(abs(np.trace(state["kahler_metric"])))


@cyquest.objective
def few_small_curves(state) -> float:
    """Minus the number of toric curves with a volume below 1.5."""
    return -(state["curve_volumes"] < 1.5).sum()


@cyquest.objective
def cubes_near_six(state) -> float:
    """Minus the distance of the self-intersections from 6."""
    rows = state["triple_intersections"]
    own = (rows[:, 0] == rows[:, 2]) & (rows[:, 0] == rows[:, 1]) & (rows[:, 0] > 0)
    return -np.linalg.norm(rows[own, 3] - 6)


@cyquest.objective
def hubs(state) -> float:
    """The sum of the squared numbers of triangles at each point."""
    return (np.bincount(state["triangles"].ravel()) ** 2).sum()


@cyquest.objective
def curvature(state) -> float:
    """log10 of c2.J over the cube root of the volume."""
    volume = state["tip_heights"][1:] @ state["divisor_volumes"] / 3
    return np.log10(abs(state["second_chern_class"] @ state["tip"]) / abs(volume) ** (1 / 3))


@cyquest.objective
def one_divisor(state) -> float:
    """The volume of the last divisor, with no logarithm."""
    return state["divisor_volumes"][-1]


@cyquest.constraint
def few_tiny_divisors(state) -> float:
    """At most one divisor in fifty has a volume below 3."""
    volumes = state["divisor_volumes"]
    return 1 / (1 + max(0, (volumes < 3).sum() - len(volumes) // 50))


@cyquest.objective(reads="bundle")
def charge_spread(state) -> float:
    """The spread of the sizes of a bundle's charges."""
    return np.abs(state["charges"]).std()


# The terms from here on had no part in training or tuning the agent.


@cyquest.quantity(reads="divisor_volumes")
def actions(state) -> np.ndarray:
    """The instanton actions, least first."""
    return np.sort(2 * np.pi * state["divisor_volumes"])


@cyquest.objective(reads="actions")
def widest_gap(state) -> float:
    """log10 of the largest ratio between one instanton action and the next."""
    return np.diff(np.log10(state["actions"].clip(1e-9))).max()


@cyquest.objective
def mean_divisor(state) -> float:
    """The mean of the divisors' log volumes."""
    return _logs(state).mean()


@cyquest.objective
def odd_triangles(state) -> float:
    """The number of triangles whose three labels have an odd sum."""
    return (state["triangles"].sum(axis=1) % 2).sum()


@cyquest.objective
def sparse_kappa(state) -> float:
    """Minus the number of triple intersections that do not vanish."""
    return -np.count_nonzero(state["triple_intersections"][:, 3])


@cyquest.objective
def worldsheet(state) -> float:
    """Minus log10 of the sum of exp(-volume) over the toric curves."""
    return -np.log10(np.exp(-state["curve_volumes"].clip(0)).sum())


@cyquest.objective(reads="bundle")
def large_charges(state) -> float:
    """The sum of the squared charges of a bundle."""
    return (state["charges"] ** 2).sum()


@cyquest.objective
def uneven_indices(state) -> float:
    """The spread of the indices of a bundle's summands."""
    return state["indices"].std()


@cyquest.hookimpl
def cyquest_terms():
    return {name: term for name, term in globals().items() if isinstance(term, cyquest.Term)}


@cyquest.hookimpl
def cyquest_quantities():
    return {"actions": actions}


def _own(*names: str) -> str:
    return "search=volume ~terms.volume " + " ".join(f"+terms={name}" for name in names)


TUNED = {
    **{
        name: _own(name)
        for name in (
            *("even_divisors", "median_gap", "qcd_candidates", "stiff_metric"),
            *("few_small_curves", "cubes_near_six", "hubs", "curvature", "one_divisor"),
        )
    },
    "largest volume": "search=volume",
    "least volume": "search=volume terms.volume.weight=-1",
    "rare constraint": "search=volume terms.volume.weight=-1 +terms=few_tiny_divisors",
}
"""The cases on which the agent was trained and tuned, on other polytopes."""

UNSEEN = {
    **{name: _own(name) for name in ("widest_gap", "odd_triangles", "sparse_kappa", "worldsheet")},
    "target": "search=axions terms.decay_constant.target=12",
    "two objectives": _own("even_divisors", "mean_divisor") + " terms.mean_divisor.weight=0.3",
    "window": _own("median_gap", "mean_divisor")
    + " terms.mean_divisor.weight=0 terms.mean_divisor.max=2.2",
    "QCD divisor": "search=axions +spaces=qcd terms.decay_constant.axion=qcd",
}
BUNDLES = {name: f"search=bundles +terms={name}" for name in ("large_charges", "uneven_indices")}
CASES = TUNED | UNSEEN | BUNDLES
