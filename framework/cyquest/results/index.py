"""Where each solution of some runs is on disk, and the order in which they are given."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from cyquest.core.hashes import HashSet, hash_rows
from cyquest.errors import UserError
from cyquest.execution import fronts, tables
from cyquest.execution.folder import RunFolder
from cyquest.files import to_json
from cyquest.registry import registry
from cyquest.search.archive import Columns
from cyquest.search.pareto import nondominated

_KEYS = ["polytope", "key0", "key1"]
# Settings of a term that leave the order of its solutions alone, but for the weight's sign.
_SCALES = ("weight", "penalty", "min", "max")


class Index:
    """The rows of "solutions" or "undecided" in some runs.

    A list of rows is some columns: the `run`, the `part` and the `row` in it, and the row's
    `polytope`, keys, `fitness` and `draws`. No list has a solution twice.
    """

    def __init__(self, folders: Sequence[RunFolder], table: str) -> None:
        self.folders = folders
        self._table = table

    @cached_property
    def parts(self) -> list[tuple[int, Path]]:
        """Each part with the number of its run."""
        return [(run, p) for run, f in enumerate(self.folders) for p in f.parts(self._table)]

    @cached_property
    def headers(self) -> list[dict[int, dict[str, Any]]]:
        # Headers are written first, so a live run has one for each part listed before now.
        _ = self.parts
        return [folder.polytopes() for folder in self.folders]

    @cached_property
    def kept(self) -> Columns:
        """The solutions but for those that `keep` has dropped. With an objective, best first."""
        rows = _taken(self._rows, np.flatnonzero(self._rows["kept"]))
        if not any(self._objectives):
            order = np.lexsort((rows["polytope"], rows["run"]))
        elif self.same_weights:
            order = _by_fitness(rows)
        else:
            order = self._order_across_weights(rows)
        return self._merged(_taken(rows, order))

    @cached_property
    def front(self) -> Columns:
        """The Pareto front. Runs that disagree about what is better each add their own."""
        if not self._aims:
            raise UserError("only a search with an objective of non-zero weight has a Pareto front")
        pieces = []
        for signs, runs in self._aims:
            if (gains := self._gains(signs, runs)) is None:
                raise UserError("a folder of format 1 lacks the scores that this front needs")
            rows = _taken(self._rows, np.isin(self._rows["run"], runs)) | {"gains": gains}
            rows = self._merged(_taken(rows, np.lexsort((rows["polytope"], -gains[:, 0]))))
            pieces.append(_taken(rows, nondominated(rows.pop("gains"))))
        front = _joined(pieces)
        return self._merged(_taken(front, _by_fitness(front)) if self.same_weights else front)

    @cached_property
    def has_front(self) -> bool:
        return bool(self._aims) and all(self._gains(*aim) is not None for aim in self._aims)

    @cached_property
    def overtaken(self) -> Columns:
        """The rows of the front that are not among those `kept`."""
        if len(self.signs) < 2 or not self.has_front:
            return _taken(self._rows, slice(0))
        return _taken(self.front, ~self.front["kept"])

    @cached_property
    def same_weights(self) -> bool:
        """Whether the runs' fitnesses can be compared."""
        sums = [
            {name: (term["weight"], term.get("target")) for name, term in f.config["terms"].items()}
            for f in self.folders
        ]
        return all(each == sums[0] for each in sums)

    @property
    def signs(self) -> dict[str, float]:
        """For each objective that some run weights, which way is better; 0 if they disagree."""
        signs: dict[str, float] = {}
        for own, _ in self._aims:
            signs |= {name: sign * (signs.get(name, sign) == sign) for name, sign in own.items()}
        return signs

    def scores(self, rows: Columns, name: str) -> np.ndarray:
        """An objective's scores on some rows; NaN in a run that lacks it."""
        scores = np.full(len(rows["row"]), np.nan)
        for part in np.unique(rows["part"]).tolist():
            run, path = self.parts[part]
            if name in self._objectives[run]:
                here = rows["part"] == part
                scores[here] = fronts.gains([path], {name: 1})[rows["row"][here], 0]
        return scores

    def repeated(self) -> int:
        """How many rows of a run have the key of an earlier one, which only damage can cause."""
        rows = self._rows
        _, new = HashSet().add(_hashes(rows["polytope"] * len(self.folders) + rows["run"], rows))
        return int(np.count_nonzero(~new))

    @cached_property
    def _rows(self) -> Columns:
        """Every row on disk, part by part."""
        return _joined([self._rows_of(run) for run in range(len(self.folders))])

    def _rows_of(self, run: int) -> Columns:
        folder = self.folders[run]
        own = [part for part, (owner, _) in enumerate(self.parts) if owner == run]
        rows = tables.read_columns([self.parts[part][1] for part in own], [*_KEYS, "fitness"])
        n = len(rows["part"])
        rows["key0"], rows["key1"] = (rows[key].view(np.int64) for key in _KEYS[1:])
        rows["row"] = _places(rows["part"])
        rows["part"] += own[0] if own else 0
        rows["run"], rows["draws"] = np.full(n, run, np.int32), np.ones(n, np.int64)
        rows["kept"] = np.ones(n, bool)
        if self._table == "undecided":
            return rows
        if n and (logs := folder.parts("draws")):
            log, seen = tables.read_columns(logs, [*_KEYS, "draws"]), HashSet()
            own_numbers, _ = seen.add(_hashes(rows["polytope"], rows))
            numbers, _ = seen.add(_hashes(log["polytope"], log))
            extra = np.bincount(numbers, log["draws"], len(seen))
            rows["draws"] += extra[own_numbers].astype(np.int64)
        if keep := folder.config["keep"]:
            # Solutions are never taken off the disk, so it also has those since overtaken.
            order = np.lexsort((-rows["fitness"], rows["polytope"]))
            rows["kept"][order] = _places(rows["polytope"][order]) < keep
        return rows

    @cached_property
    def _objectives(self) -> list[list[str]]:
        """Of each run, known without its plugins."""
        columns = {run: tables.layout(p).schema.names for run, p in dict(self.parts).items()}
        return [
            [
                name
                for name in folder.config["terms"]
                if f"scores.{name}" in columns.get(run, ()) or name in best
            ]
            for run, folder in enumerate(self.folders)
            for best in [folder.summary["best"]]
        ]

    @cached_property
    def _aims(self) -> list[tuple[dict[str, float], list[int]]]:
        """The runs in groups that agree on what is better, each with its objectives' signs.

        A run that gives an objective weight 0 takes the sign of the first run that does not.
        """
        objectives = [
            {name: folder.config["terms"][name] for name in names}
            for folder, names in zip(self.folders, self._objectives, strict=True)
        ]
        usual: dict[str, float] = {}
        for terms in objectives:
            usual = {name: t["weight"] for name, t in terms.items() if t["weight"]} | usual
        groups = defaultdict(list)
        signs: dict[str, dict[str, float]] = {}
        for run, terms in enumerate(objectives):
            own = {
                n: float(np.sign(t["weight"] or usual[n])) for n, t in terms.items() if n in usual
            }
            settings = [(n, own[n], terms[n] | dict.fromkeys(_SCALES)) for n in sorted(own)]
            if own:
                groups[key := to_json(settings)].append(run)
                signs.setdefault(key, own)
        return [(signs[key], runs) for key, runs in groups.items()]

    def _gains(self, signs: dict[str, float], runs: list[int]) -> np.ndarray | None:
        """Of all the rows of some runs; None if the folders do not tell."""
        paths = [path for run, path in self.parts if run in runs]
        terms = registry().providers("term")
        scored = [f"scores.{n}" for n in signs if any(t.score for t in terms.get(n, {}).values())]
        if all(tables.stored_names(path, scored) == scored for path in paths):
            return fronts.gains(paths, signs)
        if len(signs) == 1 and self.same_weights:
            return self._rows["fitness"][np.isin(self._rows["run"], runs), None]
        return None

    def _order_across_weights(self, rows: Columns) -> np.ndarray:
        """By the objective, if there is one. Else the front, then each run's best, next best..."""
        by_run = np.lexsort((rows["polytope"], -rows["fitness"], rows["run"]))
        rank = np.empty(len(by_run))
        rank[by_run] = _places(rows["run"][by_run])
        if len(self._aims) == 1 and (gains := self._gains(*self._aims[0])) is not None:
            shared = np.isin(rows["run"], self._aims[0][1])
            if gains.shape[1] == 1:
                kept = self._rows["kept"][np.isin(self._rows["run"], self._aims[0][1])]
                rank[shared], rank[~shared] = -gains[kept, 0], np.inf
            else:
                front = HashSet()
                front.add(self._identities(self.front))
                place = front.find(self._identities(rows))
                rank = np.where(place < 0, rank, place - len(front))
        return np.argsort(rank, kind="stable")

    def _merged(self, rows: Columns) -> Columns:
        """The first copy of each solution, with the draws of all its copies."""
        if len(self.folders) == 1:
            return rows
        numbers, new = HashSet().add(self._identities(rows))
        return _taken(rows, new) | {"draws": np.bincount(numbers, rows["draws"]).astype(np.int64)}

    def _identities(self, rows: Columns) -> np.ndarray:
        """Hashes that are equal for copies of a solution, whichever runs they are in."""
        pairs, inverse = np.unique(
            rows["polytope"] * len(self.folders) + rows["run"], return_inverse=True
        )
        places = [self._polytope_numbers[divmod(p, len(self.folders))] for p in pairs.tolist()]
        return _hashes(np.array(places, np.int64)[inverse], rows)

    @cached_property
    def _polytope_numbers(self) -> dict[tuple[int, int], int]:
        """For each index and run, a number that equal polytopes share."""
        known: dict[str, int] = {}
        return {
            (index, run): known.setdefault(identity(header), len(known))
            for run, headers in enumerate(self.headers)
            for index, header in headers.items()
        }


def identity(header: dict[str, Any]) -> str:
    """The same for two runs exactly when equal keys mean equal solutions."""
    return to_json([sorted(header["description"].get("vertices", [])), header["constants"]])


def _by_fitness(rows: Columns) -> np.ndarray:
    """Ties go by the polytope, so that the order in which these were searched does not matter."""
    return np.lexsort((rows["polytope"], rows["run"], -rows["fitness"]))


def _places(groups: np.ndarray) -> np.ndarray:
    """The place of each of some sorted numbers among its equals."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)


def _taken(rows: Columns, which: Any) -> Columns:
    return {name: column[which] for name, column in rows.items()}


def _joined(pieces: list[Columns]) -> Columns:
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def _hashes(places: np.ndarray, columns: Columns) -> np.ndarray:
    keys = (columns[key].view(np.int64) for key in ("key0", "key1"))
    return hash_rows(np.column_stack([places, *keys]))
