"""A group's own measures, each with a 95% interval over its trials and its people."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from fovtui.analysis.answers import DETECTION, TRIAL, Side, from_rates, unseen_errors
from fovtui.analysis.arrays import Array, Row, distinct, median
from fovtui.analysis.episodes import Group
from fovtui.analysis.measures.group import MEANS, TFP_STEPS, Sample, counts, for_medians, hit_by, tfp_curve
from fovtui.analysis.stats.bootstrap import FEWEST_FOR_INTERVAL
from fovtui.analysis.stats.intervals import ALPHA, Mean, half_width, share_bounds, variances
from fovtui.search.frame import HIT_MARGIN_DEG

Bounds = list[float] | None


def describe(group: Group, side: Side) -> Row:
    """Every measure that needs no reference, and its interval as KEY_ci. `side` has the group's measured episodes."""
    scored = np.flatnonzero(group.attempted["scored"])
    accuracy = Side.of(group, group.attempted).mean(Sample(group.attempted["right"][scored], scored))
    row: Row = counts(group) | {"accuracy": accuracy.value if len(scored) else None} | _values(side)
    bounds = {key: share_interval(side.means[key]) for key in side.means.keys() - {"scanmatch_within"}}
    bounds["accuracy"] = share_interval(accuracy)
    bounds["scanmatch_within"] = interval(side.means.get("scanmatch_within"), 0, 1)
    bounds |= {key: _detection_interval(key, side, row[key]) for key in DETECTION if row[key] is not None}
    bounds |= {key: median_interval(side, values) for key, values in for_medians(side.episodes).items()}
    band = [tfp_interval(side, fixation) for fixation in range(TFP_STEPS)] if bounds.get("tfp_1") else None
    if group.eye_tracked or not group.decides:
        row["pointed_share"] = bounds["pointed_share"] = None
    keys = (*DETECTION, "accuracy", *MEANS, *for_medians(side.episodes))
    return row | {f"{key}_ci": bounds.get(key) for key in keys} | {"tfp_curve_ci": band}


def by_person(group: Group) -> list[Row]:
    """Each participant's own values. A model has none."""
    episodes = group.measured
    people = np.unique(episodes["rater_number"]) if group.is_people else ()
    return [_values(Side(episodes.take(episodes["rater_number"] == person), None)) for person in people]


def _values(side: Side) -> Row:
    curve, rates = tfp_curve(side.episodes), side.rates
    row: Row = dict.fromkeys((*DETECTION, *MEANS)) | {key: mean.value for key, mean in side.means.items()}
    if len(rates) == 2:
        row |= {key: float(from_rates(key, _sizes(rates), rates[0].value, rates[1].value)) for key in DETECTION}
    row |= {"tfp_curve": curve, "tfp_1": curve and curve[1], "tfp_end": curve and curve[-1]}
    return row | {key: median(values) for key, values in for_medians(side.episodes).items()}


def tfp_interval(side: Side, fixation: int, margin_deg: float = HIT_MARGIN_DEG) -> Bounds:
    return share_interval(side.mean(hit_by(side.episodes, fixation, margin_deg)))


def interval(mean: Mean | None, least: float, most: float) -> Bounds:
    if mean is None or (reach := _reach([mean])) is None:
        return None
    return [max(mean.value - reach, least), min(mean.value + reach, most)]


def share_interval(mean: Mean) -> Bounds:
    if (reach := _reach([mean])) is None:
        return None
    episodes = float(mean.weights.sum() ** 2 / (mean.weights**2).sum())  # fewer, if some weigh more than others
    return share_bounds(mean.value, reach, distinct(mean.levels[TRIAL]), episodes)


def _reach(means: Sequence[Mean], statistic: Callable[..., Any] = np.asarray) -> float | None:
    """Half the interval's width, or None with too few trials or one person."""
    if min(distinct(mean.levels[TRIAL]) for mean in means) < FEWEST_FOR_INTERVAL:
        return None
    parts = variances(statistic, means).values()
    return None if any(math.isnan(part.value) for part in parts) else half_width(parts, ALPHA)


def _sizes(rates: Sequence[Mean]) -> tuple[int, int]:
    return len(rates[0].values), len(rates[1].values)


def _detection_interval(key: str, side: Side, value: float) -> Bounds:
    statistic = partial(from_rates, key, _sizes(side.rates))
    if (reach := _reach(side.rates, statistic)) is None:
        return None
    reach = math.hypot(reach, *unseen_errors(statistic, side.rates, ALPHA))
    return [value - reach, value + reach]


def median_interval(side: Side, values: Array) -> Bounds:
    """Woodruff's: the interval of the share below the median, read back through the values' quantiles."""
    if not len(known := np.flatnonzero(~np.isnan(values))):
        return None
    values = values[known]
    middle = np.median(values)
    # With ties, the share at the median may belong to either side.
    below, up_to = (_reach([side.mean(Sample(low, known))]) for low in (values < middle - 1e-9, values < middle + 1e-9))
    if below is None or up_to is None:
        return None
    reach = min(max(below, up_to), 0.5)
    ranks = math.floor((0.5 - reach) * (len(values) - 1)), math.ceil((0.5 + reach) * (len(values) - 1))
    return [float(value) for value in np.sort(values)[list(ranks)]]
