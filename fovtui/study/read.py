"""Getting searchers, trials, episodes and answers out of a study: as records, or in bulk as arrays."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fovtui.search.episode import NO_DIRECTIVE, Directive, Episode, Step
from fovtui.search.frame import Point
from fovtui.stimuli.trial import Trial
from fovtui.study.filters import (
    BY_PARTICIPANTS,
    BY_SEARCHER,
    MEASURED,
    ON_TRIAL,
    ORDERS,
    REPORTED,
    Order,
    define_functions,
    selection_sql,
)
from fovtui.study.records import (
    EVERYTHING,
    PILOT,
    STEP_COLUMNS,
    Answer,
    Record,
    Selection,
    duration_array,
    fixation_arrays,
    mean_durations,
    unpack_durations,
    unpack_fixations,
)
from fovtui.study.searchers import read_searchers, searcher_labels
from fovtui.study.store import Study
from fovtui.study.trials import completed_trials, read_trials, trials_of_image, trials_where

_FINISHED_ONE = f"""{BY_SEARCHER} AND {ON_TRIAL} AND condition = ? AND rater = ?
    AND role = 'measured' AND outcome != 'interrupted'"""


def newest_episode(study: Study) -> int:
    """Its id, or 0."""
    return int(study.query("SELECT coalesce(max(id), 0) FROM episodes")[0][0])


def read_raters(study: Study) -> list[str]:
    return [rater for (rater,) in study.query("SELECT DISTINCT rater FROM episodes ORDER BY rater")]


def selected_trials(study: Study, selection: Selection) -> dict[int, Trial]:
    """By row id, as they are stored."""
    where, values = selection_sql(study, selection)
    return trials_where(study, f"id IN (SELECT trial_id FROM episodes WHERE {where})", values)


def searched_names(study: Study) -> dict[int, set[tuple[str, str]]]:
    """The file name and target of every trial that each searcher has an episode on, by the searcher's row id."""
    names = defaultdict(set)
    pairs = "SELECT DISTINCT trial_id, searcher_id FROM episodes"
    for row, image, target in study.query(
        f"SELECT searcher_id, image, target FROM ({pairs}) JOIN trials ON id = trial_id"
    ):
        names[row].add((image, target))
    return names


def hidden_answerers(study: Study) -> set[int]:
    """The row ids under which the one-shot answers of none but hidden searchers are stored."""
    searchers, listed = read_searchers(study), searcher_labels(study)
    keys = {searchers[row].for_questions().key for (row,) in study.query("SELECT id FROM searchers WHERE hidden")}
    keys -= {searchers[row].for_questions().key for row in listed}
    return {row for row, searcher in searchers.items() if searcher.key in keys}


def read_answers(study: Study, *, hidden: bool = False) -> list[Answer]:
    with study.transaction(write=False):
        left_out = set() if hidden else hidden_answerers(study)
        searchers, trials = read_searchers(study), read_trials(study)
        return [
            Answer(searchers[searcher], trials[trial], question, _flag(yes), _point(x, y), json.loads(detail))
            for searcher, trial, question, yes, x, y, detail in study.query("SELECT * FROM answers")
            if searcher not in left_out
        ]


def read_records(
    study: Study,
    selection: Selection = EVERYTHING,
    *,
    steps: bool = True,
    order: Order = "oldest",
    limit: int | None = None,
    offset: int = 0,
    scored: bool = True,
) -> Iterator[Record]:
    """The selected episodes, one at a time. Their trials have any boxes that they borrow, unless not `scored`."""
    where, values = selection_sql(study, selection)
    if order in ("worst", "slowest"):
        define_functions(study)
    where += f" ORDER BY {ORDERS[order]} LIMIT ? OFFSET ?"
    return _records(study, where, [*values, limit or -1, offset], steps, scored)


def record_by_id(study: Study, number: int | None) -> Record | None:
    found = list(_records(study, "id = ?", [number], steps=True, scored=True)) if (number or 0) < 2**63 else []
    return found[0] if found else None


def finished_record(study: Study, planned: Record) -> Record | None:
    """The study's finished episode of the same searcher, condition, trial and rater, if it has one."""
    place = planned.searcher.key, planned.trial.key, planned.condition, planned.rater
    found = list(_records(study, _FINISHED_ONE, place, steps=True, scored=True))
    return found[0] if found else None


def _records(study: Study, where: str, values: Sequence[object], steps: bool, scored: bool) -> Iterator[Record]:
    completed = cache(lambda image: completed_trials(trials_of_image(study, image)))

    @cache
    def trial_of(row: int) -> Trial:
        trial = trials_where(study, "id = ?", [row])[row]
        return completed(trial.image)[row] if scored and trial.present and not trial.boxes else trial

    with study.transaction(write=False) as db:
        searchers = read_searchers(study)
        provenance_of = cache(
            lambda row: json.loads(study.query("SELECT facts FROM provenances WHERE id = ?", [row])[0][0])
        )
        for row in db.execute(f"SELECT * FROM episodes WHERE {where}", values):
            number, searcher, condition, trial, rater, role, provenance, started, outcome, reason = row[:10]
            fixations, found_x, found_y, durations, response_ms, _, factors, position = row[10:]
            made = db.execute("SELECT * FROM steps WHERE episode_id = ? ORDER BY number", [number]) if steps else ()
            found = _point(found_x, found_y)
            yield Record(
                searcher=searchers[searcher],
                condition=condition,
                trial=trial_of(trial),
                rater=rater,
                episode=Episode(unpack_fixations(fixations), tuple(map(_step, made)), outcome, found, reason),
                role=role,
                durations_ms=unpack_durations(durations),
                response_ms=response_ms,
                provenance=provenance_of(provenance),
                started=started,
                id=number,
                factors=json.loads(factors),
                number=position,
            )


def _step(row: Sequence[Any]) -> Step:
    _, _, kind, x, y, seconds, reasoning, answer, needed_grammar, detail = row
    directive = Directive(kind, _point(x, y)) if kind else None
    return Step(directive, seconds, reasoning, answer, bool(needed_grammar), json.loads(detail))


def _flag(value: int | None) -> bool | None:
    return None if value is None else bool(value)


def _point(x: float | None, y: float | None) -> Point | None:
    return None if x is None or y is None else Point(x, y)


Columns = dict[str, NDArray[Any]]  # NULL is NaN

# Name: its SQL on `episodes`, and its type.
_EPISODE_COLUMNS = {
    "episode_id": ("id", int),
    "number": ("number", float),
    "trial_row": ("trial_id", int),
    "rater": ("rater", str),
    "outcome": ("outcome", str),
    "context_full": (f"outcome = 'cap' AND reason IS NOT NULL AND NOT {BY_PARTICIPANTS}", bool),
    "no_directive": (f"outcome = 'failed' AND reason LIKE '{NO_DIRECTIVE}%'", bool),
    "needed_grammar": ("grammar_steps > 0", bool),
    "response_ms": ("response_ms", float),
    "found_x": ("found_x", float),
    "found_y": ("found_y", float),
}


def reported_conditions(study: Study, searcher_id: int) -> list[str]:
    sql = f"SELECT DISTINCT condition FROM episodes WHERE searcher_id = ? AND {REPORTED}"
    return [condition for (condition,) in study.query(sql, [searcher_id])]


def episode_columns(study: Study, searcher_id: int, condition: str) -> tuple[Columns, tuple[NDArray[Any], ...]]:
    """The episodes under one of `reported_conditions`, and their fixations as `fixation_arrays` gives them."""
    selected = ", ".join(sql for sql, _ in _EPISODE_COLUMNS.values())
    # Anyone else's durations are those of key presses or of the hardware.
    tracked = "iif((SELECT kind FROM searchers WHERE id = ?1) = 'eye-tracker', durations_ms, x'')"
    sql = f"""SELECT {selected}, factors, {tracked}, fixations FROM episodes
        WHERE searcher_id = ?1 AND condition = ?2 AND {REPORTED}"""
    *values, factors, durations, blobs = zip(*study.query(sql, [searcher_id, condition]), strict=True)
    typed = zip(_EPISODE_COLUMNS.items(), values, strict=True)
    columns: Columns = {name: np.array(column, kind) for (name, (_, kind)), column in typed}
    columns["factors"] = np.fromiter(map(cache(json.loads), factors), object)
    columns["fixation_ms"] = mean_durations(durations)
    return columns, fixation_arrays(blobs)


def answering_searchers(study: Study) -> list[int]:
    hidden = hidden_answerers(study)
    return [row for (row,) in study.query("SELECT DISTINCT searcher_id FROM answers") if row not in hidden]


def answer_columns(study: Study, searcher_id: int | None) -> Columns:
    """One searcher's one-shot answers. Those that are not `existence` answers are points."""
    sql = "SELECT trial_id, question = 'existence', yes, x, y FROM answers WHERE searcher_id = ?"
    trial, existence, yes, x, y = np.array(study.query(sql, [searcher_id]), float).reshape(-1, 5).T
    return {"trial_row": trial.astype(int), "existence": existence == 1, "yes": yes, "x": x, "y": y}


def pilot_facts(study: Study) -> dict[str, Any]:
    """The pilot's design, with the most trials `practised`, the `scene_widths` shown and the `inputs` of looks."""
    piloted = "searcher_id IN (SELECT id FROM searchers WHERE kind = 'pilot')"
    practice = study.query(f"SELECT count(*) FROM episodes WHERE {piloted} AND role = 'practice' GROUP BY rater")
    reported = f"FROM episodes WHERE {piloted} AND {REPORTED}"
    width, source = "json_extract(facts, '$.scene_pixels[0]')", "coalesce(json_extract(detail, '$.input'), 'keyboard')"
    widths = study.query(f"SELECT {width} FROM provenances WHERE id IN (SELECT provenance_id {reported})")
    inputs = study.query(
        f"SELECT {source}, count(*) FROM steps WHERE directive = 'LOOK' AND episode_id IN (SELECT id {reported})"
        " GROUP BY 1"
    )
    return (study.note(PILOT) or {}) | {
        "practised": max(practice, default=[0])[0],
        "scene_widths": sorted({width for (width,) in widths if isinstance(width, int)}),
        "inputs": dict(inputs),
    }


_STORED = (
    "id, searcher_id, condition, trial_id, rater, role, provenance_id, started, outcome, reason, found_x, found_y,"
    " response_ms, grammar_steps, factors, number"
)
_HIDDEN = "searcher_id IN (SELECT id FROM searchers WHERE hidden)"
_DERIVED = {
    "in_measures": f"{MEASURED} AND NOT {_HIDDEN}",
    "hidden": _HIDDEN,
    "exclusion": f"iif({BY_PARTICIPANTS}, (SELECT reason FROM participants WHERE excluded AND id = rater), NULL)",
}


class EpisodeRows(NamedTuple):
    columns: list[str]
    rows: list[tuple[Any, ...]]  # in order of id
    lengths: NDArray[Any]  # how many fixations each row has
    x: NDArray[Any]  # of every fixation, row after row
    y: NDArray[Any]
    durations_ms: NDArray[Any]


def episode_rows(study: Study, selection: Selection) -> EpisodeRows:
    where, values = selection_sql(study, selection)
    selected = ", ".join([_STORED, *_DERIVED.values()])
    rows = study.query(f"SELECT fixations, durations_ms, {selected} FROM episodes WHERE {where} ORDER BY id", values)
    x, y, lengths = fixation_arrays([row[0] for row in rows])
    durations = duration_array((row[1] for row in rows), lengths)
    return EpisodeRows([*_STORED.split(", "), *_DERIVED], [row[2:] for row in rows], lengths, x, y, durations)


def read_provenances(study: Study) -> dict[int, dict[str, Any]]:
    return {row: json.loads(facts) for row, facts in study.query("SELECT id, facts FROM provenances")}


def step_rows(study: Study, selection: Selection, *, only_people: bool = False) -> list[tuple[Any, ...]]:
    """The id of each step's episode, then its STEP_COLUMNS."""
    where, values = selection_sql(study, selection)
    episodes = f"SELECT id FROM episodes WHERE {where} AND {BY_PARTICIPANTS if only_people else 1}"
    return study.query(
        f"SELECT episode_id, {STEP_COLUMNS} FROM steps WHERE episode_id IN ({episodes}) ORDER BY 1, 2", values
    )
