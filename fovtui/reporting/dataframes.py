"""The report's tables for pandas."""

import numpy as np
import pandas as pd

from fovtui.analysis.arrays import Row
from fovtui.analysis.dataset import Dataset
from fovtui.analysis.episodes import first_hit
from fovtui.analysis.factors import read_factor
from fovtui.analysis.measures.catalog import MEASURES
from fovtui.analysis.measures.gaze import GAZE
from fovtui.analysis.results import Results

_NOT_NUMBERS = ("searcher", "condition", "reference", "note", "blanks", "tfp_curve", "ci")


def frames(report: Results) -> dict[str, pd.DataFrame]:
    tables = {name: frame(rows) for name, rows in report.rows.items()}
    return tables | {"episode_measures": _episode_frame(report.dataset, report.factors)}


def frame(rows: list[Row]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=None if rows else ["searcher", "condition"])
    # A column of numbers keeps its type when no group has a value.
    empty = [name for name in table if table[name].isna().all()]
    types = {name: "float64" for name in empty if name not in _NOT_NUMBERS and not name.startswith("verdict")}
    return table.astype(types | {name: MEASURES[name].dtype for name in table if name in MEASURES})


def _episode_frame(dataset: Dataset, factors: list[str]) -> pd.DataFrame:
    """One row for each episode that ended. `measured` is false for those that are in no measure.

    Accuracy is the mean of `right` over the `scored` ones.
    """
    trials = pd.DataFrame(
        [(trial.image, trial.target, trial.present) for trial in dataset.trials.listed],
        columns=["image", "target", "present"],
    ).astype({"present": "boolean"})
    parts = []
    for group in dataset.groups:
        episodes = group.attempted
        first = episodes[first_hit()]
        columns = {
            **group.names,
            "episode_id": episodes["episode_id"],
            "rater": episodes["rater"],
            **trials.iloc[episodes["trial"]].reset_index(drop=True),
            "number": pd.array(episodes["number"], "Int64"),
            **{
                name: episodes[name]
                for name in ("outcome", "measured", "scored", "gated", "needed_grammar", "fixations")
            },
            "first_hit": pd.array(first, "Int64"),
            "pointed": pd.array(np.where(np.isnan(first), np.nan, episodes["pointed"]), "boolean"),
            **{name: pd.array(episodes[name], "boolean") for name in ("found_on_target", "correct", "right")},
            **{name: episodes[name] for name in (*GAZE, "fixation_ms", "response_ms")},
        }
        for name in factors:
            factor = read_factor(name, [group], dataset.trials)
            columns[f"factor_{name}" if name in columns else name] = [*map(factor.level, factor.codes)]
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True) if parts else frame([])
