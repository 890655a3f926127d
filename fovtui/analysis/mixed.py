"""Mixed models: each condition's difference from the reference, with trial and rater as crossed random intercepts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from fovtui.analysis.arrays import Array, Row, distinct
from fovtui.analysis.compare import Pairing, pair
from fovtui.analysis.episodes import Episodes, Group, Trials, first_hit
from fovtui.analysis.stats.bootstrap import FEWEST_FOR_INTERVAL
from fovtui.analysis.stats.intervals import ALPHA, t_quantile

MODELLED = ("entropy_bits", "amplitude_deg", "fixations", "tfp_1")


def fit_mixed_models(references: dict[Group, Group], trials: Trials) -> list[Row]:
    """One fit for each measure, searcher and reference group."""
    together = defaultdict(list)
    for group, reference in references.items():
        together[group.searcher, reference].append(group)
    return [
        row
        for (_, reference), groups in together.items()
        for row in _fit_searcher([pair(group, reference, trials, *groups) for group in groups])
    ]


def _fit_searcher(pairings: Sequence[Pairing]) -> Iterator[Row]:
    reference = pairings[0].reference
    sides = [side.where("present") for pairing in pairings for side in (pairing.theirs, pairing.ours)]
    # The reference, level 0, enters once, on the trials that any of the conditions attempted.
    level = np.concatenate([np.full(len(side), n % 2 * (n + 1) // 2) for n, side in enumerate(sides)])
    trial, unit, rater = (np.concatenate([side[name] for side in sides]) for name in ("trial", "unit", "rater"))
    rater = np.unique(rater, return_inverse=True)[1] * 2 + (level > 0)
    once = np.unique(np.stack([level, trial, rater]), axis=1, return_index=True)[1]
    for measure in MODELLED:
        values = np.concatenate([_values(side, measure) for side in sides])
        kept = once[~np.isnan(values[once])]
        fitted, problem = _fit(values[kept], level[kept], unit[kept], rater[kept])
        # The two sides have different raters, so it is their number that limits what a difference can show.
        t = t_quantile(ALPHA, min(distinct(rater[kept]) - 2, distinct(unit[kept]) - 1)) if fitted else 0.0
        for number, pairing in enumerate(pairings, 1):
            value, error = fitted.get(number, (None, 0.0))
            yield pairing.group.names | {
                "reference": reference.searcher,
                "measure": measure,
                "estimate": value,
                "se": None if value is None else error,
                "ci": None if value is None else [value - t * error, value + t * error],
                "converged": None if value is None else not problem,
                "n_episodes": len(kept),
                "note": problem or (None if value is not None else "no values under this condition"),
            }


def _values(episodes: Episodes, measure: str) -> Array:
    if measure == "tfp_1":
        return np.where(episodes["boxed"], episodes[first_hit()] <= 1, np.nan)
    return episodes[measure].astype(float)


def _fit(values: Array, level: Array, trial: Array, rater: Array) -> tuple[dict[int, tuple[float, float]], str | None]:
    """Each level's difference from level 0 with its standard error, and what went wrong, if anything."""
    levels = np.unique(level)
    if len(levels) < 2 or levels[0] != 0:
        return {}, "no values on one side"
    if distinct(trial[level > 0]) < FEWEST_FOR_INTERVAL:
        return {}, "too few trials"
    if distinct(rater) < 3:
        return {}, "one rater a side cannot be told from the condition"
    if not any(np.ptp(values[level == one]) for one in levels):
        return {}, "the values do not vary"

    from fovtui.analysis.stats.reml import fit_crossed  # SciPy is slow to import

    fixed = np.column_stack([np.ones(len(level)), level[:, None] == levels[1:]])
    try:
        fit = fit_crossed(values, fixed, trial, rater)
    except np.linalg.LinAlgError:
        return {}, "did not converge"
    fitted = zip(fit.coefficients.tolist(), fit.errors.tolist(), strict=True)
    return dict(zip(levels.tolist(), fitted, strict=True)), None if fit.converged else "did not converge"
