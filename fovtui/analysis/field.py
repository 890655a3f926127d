"""The measures of scanpath-prediction papers: sequence score, edit distance, MultiMatch and TFP-AUC."""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from fovtui.analysis.answers import TRIAL, Side
from fovtui.analysis.arrays import Array, Row, distinct, equal_pairs
from fovtui.analysis.compare import pair
from fovtui.analysis.episodes import Episodes, Group, Scanpaths, Trials
from fovtui.analysis.estimates import interval
from fovtui.analysis.measures.group import Sample
from fovtui.analysis.measures.similarity import (
    DIMENSIONS,
    FRAME,
    cluster_centers,
    edit_distances,
    multimatch_pairs,
    sequence_scores,
)
from fovtui.analysis.stats.intervals import Mean
from fovtui.search.frame import HEIGHT, WIDTH
from fovtui.stimuli.paper import listed_trials

FIXATIONS = 7  # the start and six saccades
_SCORED_LETTERS = 6
_MULTIMATCH = tuple(f"multimatch_{name}" for name in DIMENSIONS)
KEYS = (
    *("tfp_auc", "probability_mismatch"),
    *(f"{name}_{how}" for name in ("sequence_score", "edit_distance") for how in ("whole", "cut")),
    *_MULTIMATCH,
)

SOURCE = "Yang and others, CVPR 2020, Table 2"
_PUBLISHED_KEYS = ("tfp_auc", "probability_mismatch", "sequence_score_whole", "sequence_score_cut", *_MULTIMATCH)
_PUBLISHED = {
    "People": (5.200, None, 0.490, None, 0.903, 0.736, 0.880, 0.910),
    "IRL": (4.509, 0.987, None, 0.422, 0.886, 0.695, 0.866, 0.885),
    "Detector": (4.046, 1.166, None, 0.414, 0.877, 0.676, 0.853, 0.863),
    "Another trial's scanpath": (0.795, 4.407, None, 0.295, 0.869, 0.558, 0.849, 0.849),
}


def field_rows(groups: list[Group], references: dict[Group, Group], trials: Trials) -> Iterator[Row]:
    """A row for each reference against itself, and one for each group that has a reference.

    People who have no reference get their own row too, so that a study of people alone has its ceiling.
    """
    scorer, serving = _Scorer(trials), set(references.values())
    for group in [*(other for other in dict.fromkeys(references.values()) if other not in groups), *groups]:
        if group in serving or (group.is_people and group not in references):
            kept = Side.of(group, _successful(_prepare(group.measured, trials)))
            yield group.names | {"reference": group.searcher} | scorer.score(kept, kept)
        if reference := references.get(group):
            pairing = pair(group, reference, trials)
            ours, theirs = _prepare(pairing.ours, trials), _successful(_prepare(pairing.theirs, trials))
            ours = ours.take(np.isin(ours["unit"], theirs["unit"]))
            theirs = theirs.take(np.isin(theirs["unit"], ours["unit"]))
            scores = scorer.score(Side.of(group, ours), Side.of(reference, theirs))
            yield group.names | {"reference": reference.searcher} | scores


def tfp_auc(episodes: Episodes, trials: Trials) -> float:
    """On all of a group's trials with a box. It is the one measure here that needs no reference."""
    return float(_Scorer(trials).tfp(_prepare(episodes, trials)).sum())


def published_rows(groups: list[Group], trials: Trials) -> list[Row]:
    """The published table, if a group was eye-tracked on COCO-Search18's trials."""
    targets = {trial.target for trial in listed_trials()}
    tracked = {number for group in groups if group.eye_tracked for number in group.attempted["trial"].tolist()}
    used = (trials.listed[number] for number in tracked)
    if not any(trial.target in targets and re.fullmatch(r"\d{12}\.jpg", trial.image) for trial in used):
        return []
    return [
        {"searcher": name, "split": "COCO-Search18 test", "source": SOURCE}
        | dict(zip(_PUBLISHED_KEYS, values, strict=True))
        for name, values in _PUBLISHED.items()
    ]


def _prepare(episodes: Episodes, trials: Trials) -> Episodes:
    """Those with a target box, by trial, in the field's frame. `hit` is the first fixation inside the bare box."""
    boxed = np.flatnonzero(episodes["boxed"])
    episodes = episodes.take(boxed[np.argsort(episodes["unit"][boxed], kind="stable")])
    paths = episodes.scanpaths
    paths = paths.keeping(
        (paths.number == 0) | (paths.x >= 0) & (paths.x < WIDTH) & (paths.y >= 0) & (paths.y < HEIGHT)
    )
    inside = trials.hits(episodes["trial"][paths.owner], paths.x, paths.y, margin_deg=-1e-10)  # an edge is no hit
    scaled = Scanpaths(paths.x * FRAME[0] / WIDTH, paths.y * FRAME[1] / HEIGHT, paths.lengths)
    return Episodes(episodes.columns | {"hit": paths.first(inside)}, scaled)


def _successful(episodes: Episodes) -> Episodes:
    return episodes.take((episodes["correct"] != 0) & ~np.isnan(episodes["hit"]))


def _cut(episodes: Episodes, most: float = np.inf) -> Scanpaths:
    paths = episodes.scanpaths
    return paths.keeping(paths.number < np.fmin(episodes["hit"] + 1, most)[paths.owner])


class _Scorer:
    def __init__(self, trials: Trials) -> None:
        self._targets = np.unique([trial.target for trial in trials.listed], return_inverse=True)[1]
        self._centers: dict[bytes, Array] = {}  # groups with one reference share its clusters

    def score(self, scored: Side, reference: Side) -> Row:
        """Both sides have the same trials."""
        ours, theirs = scored.episodes, reference.episodes
        counts = {"n_trials": distinct(ours["unit"]), "n_scanpaths": len(ours), "n_reference_scanpaths": len(theirs)}
        row = counts | dict.fromkeys([*KEYS, *(f"{key}_ci" for key in KEYS if key != "probability_mismatch")])
        if not len(ours):
            return row
        left, right = equal_pairs(ours["unit"], theirs["unit"])
        if ours is theirs:
            left, right = left[left != right], right[left != right]
        cut, (our_letters, their_letters) = _cut(ours, FIXATIONS), self._letters(ours, theirs)
        scores = dict(zip(_MULTIMATCH, multimatch_pairs(cut, left, _cut(theirs), right), strict=True))
        for how, lengths in {"whole": ours.scanpaths.lengths, "cut": cut.lengths}.items():
            for name, compare, most in (
                ("sequence_score", sequence_scores, _SCORED_LETTERS),
                ("edit_distance", edit_distances, FIXATIONS),
            ):
                a_lengths, b_lengths = (
                    np.minimum(lengths[left], most),
                    np.minimum(theirs.scanpaths.lengths[right], most),
                )
                scores[f"{name}_{how}"] = compare(our_letters[:, left], a_lengths, their_letters[:, right], b_lengths)
        levels = {TRIAL: ours["unit"][left]}
        levels |= (
            scored.raters(np.array([left, right])) if ours is theirs else scored.raters(left) | reference.raters(right)
        )
        for key, score in scores.items() if len(left) else ():
            mean = Mean(score, 1 / np.bincount(left)[left], levels)
            row |= {key: mean.value, f"{key}_ci": interval(mean, 0, FIXATIONS if "distance" in key else 1)}
        hits, weights = self._hits(ours)
        area = scored.mean(Sample(hits.sum(axis=0), np.arange(len(ours)), weights))
        row |= {"tfp_auc": area.value, "tfp_auc_ci": interval(area, 0, FIXATIONS)}
        return row | {"probability_mismatch": float(abs(self.tfp(ours) - self.tfp(theirs)).sum())}

    def tfp(self, episodes: Episodes) -> Array:
        hits, weights = self._hits(episodes)
        return np.asarray(hits @ weights)

    def _hits(self, episodes: Episodes) -> tuple[Array, Array]:
        """Whether each episode has a hit by fixation 0, 1, ... 6, and weights under which each target counts once."""
        _, target, sizes = np.unique(self._targets[episodes["trial"]], return_inverse=True, return_counts=True)
        return episodes["hit"] <= np.arange(FIXATIONS)[:, None], 1 / sizes[target] / len(sizes)

    def _letters(self, ours: Episodes, theirs: Episodes) -> tuple[Array, Array]:
        """For each side, the nearest of the reference's clusters to its first fixations: a column a scanpath."""
        paths, units = theirs.scanpaths, np.unique(theirs["unit"])
        points, ends_saccade = paths.x + 1j * paths.y, paths.number > 0
        centers = []
        for start, end in pairwise([*np.searchsorted(theirs["unit"][paths.owner], units), len(points)]):
            key = points[start:end].tobytes() + ends_saccade[start:end].tobytes()
            if key not in self._centers:
                self._centers[key] = cluster_centers(points[start:end], ends_saccade[start:end])
            centers.append(self._centers[key])

        def letters(side: Episodes) -> Array:
            own = side.scanpaths
            at = own.starts + np.minimum(np.arange(FIXATIONS)[:, None], own.lengths - 1)
            by_trial = np.split(own.x[at] + 1j * own.y[at], np.searchsorted(side["unit"], units[1:]), axis=1)
            return np.hstack([abs(a[..., None] - b).argmin(axis=2) for a, b in zip(by_trial, centers, strict=True)])

        return letters(ours), letters(theirs)
