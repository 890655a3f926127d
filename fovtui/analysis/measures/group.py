"""What a group did, taken by itself: how it decided, how it found, how its gaze moved."""

from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from fovtui.analysis.arrays import Array, Row, distinct, equal_pairs
from fovtui.analysis.episodes import Episodes, Group, first_hit
from fovtui.analysis.measures.gaze import GAZE
from fovtui.analysis.measures.similarity import scanmatch_pairs
from fovtui.search.frame import HIT_MARGIN_DEG

TFP_STEPS = 16
MEANS = (
    *("found_present", "declared_absent", "false_present", "capped", "found_on_target"),
    *("tfp_1", "tfp_end", "pointed_share", "scanmatch_within"),
)


def _z(probabilities: Any) -> Array:
    levels, which = np.unique(probabilities, return_inverse=True)  # resamples repeat themselves
    return np.asarray(np.fromiter(map(NormalDist().inv_cdf, levels.tolist()), float)[which])


def detection(hits: Any, n_present: Any, false_alarms: Any, n_absent: Any) -> tuple[Array, Array]:
    """d′ and the criterion, with the log-linear correction, from counts or arrays of counts.

    >>> [round(float(value), 2) for value in detection(1302, 1410, 98, 1440)]
    [2.91, 0.03]
    """
    z_hit, z_false = _z((hits + 0.5) / (n_present + 1)), _z((false_alarms + 0.5) / (n_absent + 1))
    return z_hit - z_false, 0.0 - (z_hit + z_false) / 2


def tfp_by_trial(episodes: Episodes, margin_deg: float = HIT_MARGIN_DEG) -> tuple[Array, Array]:
    """The trials that have a box and, for each, the share of its episodes with a hit by fixation 0, 1, ... 15."""
    boxed = episodes["boxed"]
    units, trial, sizes = np.unique(episodes["unit"][boxed], return_inverse=True, return_counts=True)
    first = np.fmin(episodes[first_hit(margin_deg)][boxed], TFP_STEPS).astype(int)
    hits = np.bincount(trial * (TFP_STEPS + 1) + first, minlength=len(units) * (TFP_STEPS + 1))
    return units, hits.reshape(-1, TFP_STEPS + 1)[:, :TFP_STEPS].cumsum(axis=1) / sizes[:, None]


def tfp_curve(episodes: Episodes, margin_deg: float = HIT_MARGIN_DEG) -> list[float] | None:
    curves = tfp_by_trial(episodes, margin_deg)[1]
    return curves.mean(axis=0).tolist() if len(curves) else None


class Sample(NamedTuple):
    """The values that a measure is the mean of."""

    values: Array
    episodes: Array  # where each value comes from: two rows, for pairs of episodes
    weights: Array | None = None


def within_pairs(episodes: Episodes) -> Sample:
    """The ScanMatch of every pair of different raters on one present trial."""
    present, rater = np.flatnonzero(episodes["present"]), episodes["rater_number"]
    pairs = present[np.array(equal_pairs(episodes["unit"][present], episodes["unit"][present]))]
    pairs = pairs[:, rater[pairs[0]] < rater[pairs[1]]]
    return Sample(scanmatch_pairs(episodes.scanpaths, pairs[0], episodes.scanpaths, pairs[1]), pairs)


def hit_by(episodes: Episodes, fixation: int, margin_deg: float = HIT_MARGIN_DEG) -> Sample:
    """Weighted so that each trial counts once."""
    boxed = np.flatnonzero(episodes["boxed"])
    unit = episodes["unit"][boxed]
    return Sample(episodes[first_hit(margin_deg)][boxed] <= fixation, boxed, 1 / np.bincount(unit)[unit])


def for_means(episodes: Episodes) -> dict[str, Sample]:
    """For each of MEANS."""

    def among(chosen: Array, values: Array) -> Sample:
        return Sample(values[chosen], np.flatnonzero(chosen))

    present, absent, outcome = episodes["decided_present"], episodes["decided_absent"], episodes["outcome"]
    return {
        "found_present": among(present, outcome == "found"),
        "declared_absent": among(absent, outcome == "absent"),
        "false_present": among(absent, outcome == "found"),
        "capped": among(absent, outcome == "cap"),
        "found_on_target": among(~np.isnan(episodes["found_on_target"]), episodes["found_on_target"]),
        "tfp_1": hit_by(episodes, 1),
        "tfp_end": hit_by(episodes, TFP_STEPS - 1),
        "pointed_share": among(~np.isnan(episodes[first_hit()]), episodes["pointed"]),
        "scanmatch_within": within_pairs(episodes),
    }


def for_medians(episodes: Episodes) -> dict[str, Array]:
    """For each measure that is a median, every episode's value or NaN."""
    return {
        "fixations_present": np.where(episodes["present"], episodes["fixations"], np.nan),
        "fixations_absent": np.where(episodes["absent"], episodes["fixations"], np.nan),
        "fixations_to_target": episodes[first_hit()],
        **{name: episodes[name] for name in (*GAZE, "fixation_ms")},
    }


def counts(group: Group) -> Row:
    episodes = group.attempted
    measured, outcome = episodes["measured"], episodes["outcome"]
    tallies = {
        "n_present": measured & episodes["present"],
        "n_absent": measured & episodes["absent"],
        "n_unscored": measured & ~episodes["present"] & ~episodes["absent"],
        "n_failed": outcome == "failed",
        "n_no_directive": episodes["no_directive"],
        "n_capped": measured & (outcome == "cap"),
        "n_context_full": measured & episodes["context_full"],
        "n_grammar": episodes["needed_grammar"],
        "n_stuck": episodes["repeats_a_look"] & group.identity.is_prompted,
        "n_gated": episodes["gated"],
        "n_too_fast": episodes["too_fast"],
        "n_too_slow": episodes["too_slow"],
    }
    return {name: int(chosen.sum()) for name, chosen in tallies.items()} | {
        "n_gated_trials": distinct(episodes["unit"][episodes["gated"]]),
        "n_interrupted": group.n_interrupted,
        "n_trials": distinct(episodes["unit"]),
        "n_raters": distinct(episodes["rater_number"]),
    }
