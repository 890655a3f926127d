"""The analyses that split a group or span several, as tidy rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from fovtui.analysis.answers import Side
from fovtui.analysis.arrays import Row, mean, median
from fovtui.analysis.dataset import Dataset
from fovtui.analysis.episodes import STRATA, TOLERANCES_DEG, Group
from fovtui.analysis.estimates import tfp_interval
from fovtui.analysis.measures.catalog import NOTABLE_DELTA
from fovtui.analysis.measures.gaze import DIRECTION_BINS, GAZE, TURN_BINS, direction_counts, turn_counts
from fovtui.analysis.measures.group import tfp_by_trial
from fovtui.search.conditions import GEISLER_PERRY, SHARP, blur_factor
from fovtui.searchers.identity import Identity, labels

LADDER = ("tfp_1", "tfp_end", "declared_absent", "delta_refixation_rate")
PCA_MEASURES = ("length_deg", "amplitude_deg", "entropy_bits", "refixation_rate", "center_bias_deg")
HEADLINE = ("d_prime", "criterion", "tfp_1", "tfp_end", "fixations_present", "fixations_absent", "declared_absent")

Measured = dict[Group, Row]


def tfp_curves(measured: Measured) -> Iterator[Row]:
    for group, row in measured.items():
        for n, share in enumerate(row["tfp_curve"] or ()):
            low, high = row["tfp_curve_ci"][n] if row["tfp_curve_ci"] else (None, None)
            yield group.names | {"fixation": n, "tfp": share, "ci_low": low, "ci_high": high}


def deltas(measured: Measured) -> Iterator[Row]:
    for group, row in measured.items():
        for name in GAZE if row["reference"] else ():
            value, (low, high) = row[f"delta_{name}"], row[f"delta_{name}_ci"] or (None, None)
            found = {"delta": value, "ci_low": low, "ci_high": high, "notable": is_notable(row, f"delta_{name}")}
            yield group.names | {"reference": row["reference"], "measure": name} | found


def is_notable(row: Row, key: str) -> bool | None:
    """Whether a δ is beyond the margin. Too few trials for an interval, or too many lost ones, cannot tell."""
    return abs(row[key]) > NOTABLE_DELTA if row[f"{key}_ci"] and not row["lost_too_many"] else None


def strata(dataset: Dataset) -> Iterator[Row]:
    for group in dataset.groups:
        if not (present := group.present)["boxed"].any():
            continue
        stratum, large_from, near_up_to = dataset.trials.strata(group.attempted["trial"])
        for number, name in enumerate(STRATA):
            episodes = present.take(stratum[present["trial"]] == number)
            curves = tfp_by_trial(episodes)[1]
            yield group.names | {
                "stratum": name,
                "n_trials": len(curves),
                "tfp_1": mean(curves[:, 1]),
                "tfp_1_ci": tfp_interval(Side.of(group, episodes), 1),
                "large_from_deg2": large_from,
                "near_up_to_deg": near_up_to,
            }


def tolerance(dataset: Dataset) -> Iterator[Row]:
    for group in dataset.groups:
        if (side := Side.of(group, group.present)).episodes["boxed"].any():
            margins = {f"tfp_1_{margin:g}deg": margin for margin in TOLERANCES_DEG}
            shares = {key: mean(tfp_by_trial(side.episodes, margin)[1][:, 1]) or 0.0 for key, margin in margins.items()}
            bounds = {f"{key}_ci": tfp_interval(side, 1, margin) for key, margin in margins.items()}
            yield group.names | shares | {"range": max(shares.values()) - min(shares.values())} | bounds


def raters(dataset: Dataset) -> Iterator[Row]:
    """Each participant or seed, over all the conditions of its searcher."""
    for searcher, identity in dataset.searchers.items():
        if not (sides := [group.attempted for group in dataset.groups if group.searcher == searcher]):
            continue
        rater, measured, scored, right, fixations, response_ms, fixation_ms = (
            np.concatenate([side[name] for side in sides])
            for name in ("rater", "measured", "scored", "right", "fixations", "response_ms", "fixation_ms")
        )
        for name in sorted(set(rater[measured | scored].tolist()), key=lambda text: (len(text), text)):
            theirs = measured & (own := rater == name)
            yield {"searcher": searcher, "kind": identity.kind, "rater": name, "n_episodes": int(theirs.sum())} | {
                "accuracy": mean(right[own & scored]),
                "fixations": median(fixations[theirs]),
                "response_ms": median(response_ms[theirs]),
                "fixation_ms": median(fixation_ms[theirs]),
            }


def one_shot(dataset: Dataset) -> Iterator[Row]:
    for searcher, answers in dataset.answers.items():
        if len(answers.asked) or answers.scores["n_localization"]:
            yield {"searcher": searcher} | answers.scores


def ladder(measured: Measured) -> Iterator[Row]:
    for group, row in measured.items():
        if k := blur_factor(group.condition):
            yield group.names | {"k": k} | {key: row[key] for name in LADDER for key in (name, f"{name}_ci")}


def temperatures(measured: Measured) -> Iterator[Row]:
    """Self-consistency of the models that ran at several temperatures and were otherwise the same."""
    sweeps: dict[tuple[Identity, str], list[Group]] = defaultdict(list)
    for group in measured:
        settings = dict(group.identity.settings)
        if isinstance(settings.pop("temperature", None), int | float):
            sweeps[Identity(group.identity.name, group.identity.kind, settings), group.condition].append(group)
    sweeps = {key: groups for key, groups in sweeps.items() if len(groups) > 1}
    names = labels(model for model, _ in sweeps)
    for (model, _), groups in sweeps.items():
        for group in sorted(groups, key=lambda group: group.identity.settings["temperature"]):
            swept = {"model": names[model.key], "temperature": group.identity.settings["temperature"]}
            values = {key: measured[group][key] for key in ("scanmatch_within", "scanmatch_within_ci")}
            yield group.names | swept | values


def sharp_against_foveated(measured: Measured) -> Iterator[Row]:
    rows = {(group.searcher, group.condition): row for group, row in measured.items()}
    for (searcher, condition), sharp in rows.items():
        if condition == SHARP and (foveated := rows.get((searcher, GEISLER_PERRY))):
            for name in (*HEADLINE, *GAZE, "scanmatch_within"):
                a, b = sharp[name], foveated[name]
                change = None if a is None or b is None else b - a
                yield {"searcher": searcher, "measure": name, "sharp": a, "geisler_perry": b, "difference": change}


def directions(dataset: Dataset) -> Iterator[Row]:
    for group in dataset.groups:
        centers = np.arange(DIRECTION_BINS) * 360 / DIRECTION_BINS
        yield from _histogram(
            group, "direction_deg", centers.tolist(), direction_counts(group.present.scanpaths).tolist()
        )


def turns(dataset: Dataset) -> Iterator[Row]:
    for group in dataset.groups:
        centers = (np.arange(TURN_BINS) + 0.5) * 360 / TURN_BINS - 180
        yield from _histogram(group, "turn_deg", centers.tolist(), turn_counts(group.present.scanpaths).tolist())


def _histogram(group: Group, name: str, centers: Sequence[float], counts: Sequence[int]) -> Iterator[Row]:
    for center, count in zip(centers, counts, strict=True) if any(counts) else ():
        yield group.names | {name: center, "count": count, "share": count / sum(counts)}


def pca(measured: Measured) -> tuple[list[Row], list[Row]]:
    """The groups' places on the first two components, and the components. It takes three groups that differ."""
    groups = [group for group, row in measured.items() if all(row[name] is not None for name in PCA_MEASURES)]
    medians = np.array([[measured[group][name] for name in PCA_MEASURES] for group in groups]).round(9)
    if len(groups) < 3 or not np.ptp(medians, axis=0).any():
        return [], []
    spread = np.where(np.ptp(medians, axis=0) > 0, medians.std(axis=0), np.inf)
    standard = (medians - medians.mean(axis=0)) / spread
    _, sizes, axes = np.linalg.svd(standard, full_matrices=False)
    # A component's sign is arbitrary: make its largest loading positive.
    axes = np.array([axis * np.sign(axis[np.abs(axis).round(9).argmax()]) for axis in axes[:2]])
    shares = (sizes**2 / (sizes**2).sum()).tolist()
    places = [
        group.names | {"pc1": x, "pc2": y} for group, (x, y) in zip(groups, (standard @ axes.T).tolist(), strict=True)
    ]
    return places, [
        {"component": f"pc{n + 1}", "variance_share": shares[n]} | dict(zip(PCA_MEASURES, axis, strict=True))
        for n, axis in enumerate(axes.tolist())
    ]
