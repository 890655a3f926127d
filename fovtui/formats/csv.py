"""A study as tidy tables. Positions are in frame pixels, and every unit is in its column's name."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fovtui.formats.outputs import Export, Written, check_tables, output, text_output, write_csv
from fovtui.search.frame import PIXELS_PER_DEGREE, Point, inside
from fovtui.stimuli.trial import Trial, is_correct, is_right
from fovtui.study.filters import count_episodes
from fovtui.study.read import EpisodeRows, episode_rows, read_provenances, selected_trials, step_rows
from fovtui.study.records import Selection
from fovtui.study.searchers import read_searchers
from fovtui.study.store import Study
from fovtui.study.trials import scored_trials

TABLES = ("episodes", "fixations", "trials", "steps")
# What each fixation's and step's row repeats from its episode's, so that the table can be used without a join.
_REPEATED = ["episode_id", "searcher", "condition", "rater", "trial_id", "image", "target", "present", "in_measures"]
# With these too, a table of fixations can be imported.
_ENDING = ["kind", "trial_number", "outcome", "correct", "right", "found_x_px", "found_y_px", "response_ms"]
_DISPLAY = ["renderer", "color_depth", "scene_width_cells", "scene_height_cells", "scene_width_px", "scene_height_px"]
_KEYS = ["first_key_ms", "aiming_ms", "hidden_ms", "input"]
_PHASES = ["encode", "prefill", "generate"]


def write(study: Study, export: Export) -> Written:
    """A folder gets `table` or else all. A file, or standard output, gets `table`, its namesake, or the episodes."""
    path, table, selection = export.path, export.table, covered(export.selection, export.everything)
    if path and (path.is_dir() or not (path.suffix or path.exists())):
        files = {name: path / f"{name}.csv" for name in ([table] if table else TABLES)}
        check_tables(files.values(), ("episode_id", "trial_id"))
        tables = build_tables(study, selection, list(files))
        path.mkdir(parents=True, exist_ok=True)
        with ExitStack() as drafts:  # no file is replaced until all are written
            for name, frame in tables.items():
                with drafts.enter_context(output(files[name])).open("w", encoding="utf-8", newline="") as draft:
                    write_csv(frame, draft)
    else:
        name = table or (path.stem if path and path.stem in TABLES else "episodes")
        with text_output(path) as file:
            write_csv(build_tables(study, selection, [name])[name], file)
    return Written(path, count_episodes(study, selection))


def covered(selection: Selection, everything: bool) -> Selection:
    """The selected episodes that the report measures, or all of them."""
    return replace(selection, hidden=True) if everything else replace(selection, measured=True)


def build_tables(study: Study, selection: Selection, names: Sequence[str] = TABLES) -> dict[str, pd.DataFrame]:
    with study.transaction(write=False):
        stored, scored = episode_rows(study, selection), scored_trials(study)
        trials = {row: scored[row] for row in sorted(selected_trials(study, selection))}
        rows, listed = pd.DataFrame(stored.rows, columns=stored.columns), _trials(trials)
        episodes, factors = _episodes(study, rows, stored.lengths, listed, trials), _factors(rows, trials)
        of_trials = pd.DataFrame([trial.factors for trial in trials.values()])
        made = {"trials": _with_factors(listed, of_trials), "episodes": _with_factors(episodes, factors)}
        if "fixations" in names:
            of_episode = np.repeat(np.arange(len(episodes)), stored.lengths)
            repeated = episodes[_REPEATED + _ENDING].take(of_episode).reset_index(drop=True)
            fixations = _fixations(stored, repeated[_REPEATED], trials).merge(_keys(study, selection), how="left")
            made["fixations"] = _with_factors(fixations.join(repeated[_ENDING]), factors.take(of_episode))
        if "steps" in names:
            made["steps"] = episodes[_REPEATED].merge(_steps(study, selection))
    return {name: made[name] for name in names}


def _factors(episodes: pd.DataFrame, trials: dict[int, Trial]) -> pd.DataFrame:
    """Each episode's own, and those of its trial."""
    pairs = list(zip(episodes["trial_id"], episodes["factors"], strict=True))
    known = {(row, own): trials[row].factors | json.loads(own) for row, own in set(pairs)}
    return pd.DataFrame([known[pair] for pair in pairs], index=episodes.index)


def _with_factors(table: pd.DataFrame, factors: pd.DataFrame) -> pd.DataFrame:
    names = {name: f"factor_{name}" if name in table else name for name in sorted(factors)}
    return pd.concat([table, factors[list(names)].rename(columns=names).reset_index(drop=True)], axis="columns")


def _on_target(fixations: pd.DataFrame, trials: dict[int, Trial]) -> "pd.arrays.BooleanArray":
    """Unknown where there is no box."""
    xs, ys, hits = fixations["x_px"].to_numpy(), fixations["y_px"].to_numpy(), np.full(len(fixations), np.nan)
    for row, at in fixations.groupby("trial_id").indices.items():
        if boxes := trials[row].boxes:
            hits[at] = np.any([inside(box, xs[at], ys[at]) for box in boxes], axis=0)
    return pd.array(hits, dtype="boolean")


def _trials(trials: dict[int, Trial]) -> pd.DataFrame:
    rows = []
    for row, trial in trials.items():
        place = (*box, trial.eccentricity_deg) if (box := trial.largest_box) else (np.nan,) * 5
        labels = trial.image, trial.target, trial.present, trial.eccentricity
        rows.append((row, *labels, len(trial.boxes), *place, json.dumps(trial.boxes), trial.picture))
    box_columns = ["box_x_px", "box_y_px", "box_width_px", "box_height_px", "eccentricity_deg"]
    columns = ["trial_id", "image", "target", "present", "eccentricity", "n_boxes", *box_columns, "boxes_px", "picture"]
    return pd.DataFrame(rows, columns=columns).astype({"trial_id": int, "present": "boolean"})


def _pair(value: Any) -> Sequence[Any]:
    is_pair = isinstance(value, list) and len(value) == 2 and all(type(side) is int for side in value)
    return value if is_pair else (None, None)


def _displays(study: Study) -> pd.DataFrame:
    """How the scene was shown to people, by provenance."""
    facts = read_provenances(study)
    rows = [
        (
            fact.get("renderer"),
            fact.get("color_depth"),
            *_pair(fact.get("scene_cells")),
            *_pair(fact.get("scene_pixels")),
        )
        for fact in facts.values()
    ]
    return pd.DataFrame(rows, index=list(facts), columns=_DISPLAY, dtype=object).convert_dtypes()


def _episodes(
    study: Study, stored: pd.DataFrame, lengths: NDArray[Any], listed: pd.DataFrame, trials: dict[int, Trial]
) -> pd.DataFrame:
    trial = listed.set_index("trial_id").reindex(stored["trial_id"]).reset_index()
    searchers = read_searchers(study)
    labels = {row: searcher.label for row, searcher in searchers.items()}
    judged = [
        trials[row].judge(outcome, None if pd.isna(x) else Point(x, y))
        for row, outcome, x, y in stored[["trial_id", "outcome", "found_x", "found_y"]].itertuples(index=False)
    ]
    columns = {
        "episode_id": stored["id"].astype(int),
        "searcher": stored["searcher_id"].map(labels),
        "kind": stored["searcher_id"].map({row: searcher.kind for row, searcher in searchers.items()}),
        **{name: stored[name] for name in ("condition", "rater")},
        **{name: trial[name] for name in ("trial_id", "image", "target", "present")},
        "role": stored["role"],
        "in_measures": stored["in_measures"].astype(bool),
        "outcome": stored["outcome"],
        "correct": pd.array([*map(is_correct, judged)], dtype="boolean"),
        "n_fixations": lengths,
        "found_x_px": stored["found_x"].astype(float),
        "found_y_px": stored["found_y"].astype(float),
        "response_ms": stored["response_ms"].astype(float),
        "grammar_steps": stored["grammar_steps"],
        "reason": stored["reason"],
        "started_utc": stored["started"],
    }
    table = pd.DataFrame(columns).join(_displays(study).reindex(stored["provenance_id"]).reset_index(drop=True))
    return table.assign(
        right=pd.array([*map(is_right, judged)], dtype="boolean"),
        trial_number=stored["number"].astype("Int64"),
        hidden=stored["hidden"].astype(bool),
        exclusion_reason=stored["exclusion"],
    )


def _fixations(stored: EpisodeRows, repeated: pd.DataFrame, trials: dict[int, Trial]) -> pd.DataFrame:
    x, y, lengths = stored.x, stored.y, stored.lengths
    number = np.arange(len(x)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    saccades = np.hypot(x - np.roll(x, 1), y - np.roll(y, 1)) / PIXELS_PER_DEGREE
    table = repeated.assign(
        fixation=number,
        x_px=x,
        y_px=y,
        duration_ms=stored.durations_ms,
        saccade_deg=np.where(number > 0, saccades, np.nan),
    )
    return table.assign(on_target=_on_target(table, trials))


def _keys(study: Study, selection: Selection) -> pd.DataFrame:
    """How a person answered each glimpse."""
    made = [(*row[:2], *map(json.loads(row[-1]).get, _KEYS)) for row in step_rows(study, selection, only_people=True)]
    table = pd.DataFrame(made, columns=["episode_id", "fixation", *_KEYS])
    timed = {name: pd.to_numeric(table[name], errors="coerce").astype(float) for name in _KEYS[:-1]}
    return table.assign(**timed).astype({"episode_id": int, "fixation": int})


class _Reply(msgspec.Struct, gc=False):
    prompt_tokens: float = np.nan
    reply_tokens: float = np.nan
    seconds: dict[str, float] = {}


class _Detail(msgspec.Struct, gc=False):
    replies: list[_Reply] = []


def _replies(detail: str) -> list[_Reply]:
    """None where a step's detail is not a model's."""
    try:
        return msgspec.convert(json.loads(detail), _Detail).replies
    except msgspec.ValidationError:
        return []


def _steps(study: Study, selection: Selection) -> pd.DataFrame:
    """Tokens and times are summed over a step's replies: a model is asked again when it gives no directive."""
    rows = step_rows(study, selection)
    names = ["episode_id", "fixation", "directive", "x_px", "y_px", "time_ms", "reasoning", "answer", "needed_grammar"]
    table = pd.DataFrame([row[:-1] for row in rows], columns=names).astype(
        {"episode_id": int, "fixation": int, "x_px": float, "y_px": float, "time_ms": float, "needed_grammar": bool}
    )
    replies = [
        (at, 1, reply.prompt_tokens, reply.reply_tokens, *map(reply.seconds.get, _PHASES))
        for at, row in enumerate(rows)
        for reply in _replies(row[-1])
    ]
    counted, timed = ["n_replies", "prompt_tokens", "reply_tokens"], [f"{phase}_ms" for phase in _PHASES]
    costs = pd.DataFrame(replies, columns=["step", *counted, *timed], dtype=float).astype({"step": int})
    table = table.join(costs.groupby("step").sum(min_count=1))
    table[counted] = table[counted].round().astype("Int64")
    table[["time_ms", *timed]] = (table[["time_ms", *timed]] * 1000).round(3)
    return table[[*names[:6], *counted, *timed, "needed_grammar", "reasoning", "answer"]]
