"""Which episodes: the one way in which the report, the exports and the screens choose them."""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from fovtui.errors import InputError
from fovtui.search.conditions import parse_condition
from fovtui.search.frame import Point
from fovtui.searchers.identity import PARTICIPANT_KINDS
from fovtui.stimuli.trial import Trial, image_name, target_name
from fovtui.study.records import EVERYTHING, Selection, unpack_durations
from fovtui.study.searchers import read_searchers, searcher_labels
from fovtui.study.store import Study
from fovtui.study.trials import scored_trials, trials_of_image, trials_where

# SQL conditions on `episodes`. A model's seed 1 and an eye tracker's subject 1 are not participant 1.
BY_PARTICIPANTS = f"episodes.searcher_id IN (SELECT id FROM searchers WHERE kind IN {PARTICIPANT_KINDS})"
BY_SEARCHER = "searcher_id = (SELECT id FROM searchers WHERE key = ?)"
ON_TRIAL = "trial_id = (SELECT id FROM trials WHERE key = ?)"
# Those that the report is about, failed and interrupted ones included.
REPORTED = f"""episodes.role = 'measured'
    AND NOT ({BY_PARTICIPANTS} AND episodes.rater IN (SELECT id FROM participants WHERE excluded))"""
MEASURED = f"{REPORTED} AND outcome NOT IN ('failed', 'interrupted')"

_MOST_WORDS = 20
_JUDGEMENT = "judge(trial_id, outcome, found_x, found_y)"
_KEYWORDS = {
    "right": f"{_JUDGEMENT} = 'right'",
    "wrong": f"{_JUDGEMENT} != 'right'",
    "miss": f"outcome = 'absent' AND {_JUDGEMENT} = 'miss'",
    "misses": f"outcome = 'absent' AND {_JUDGEMENT} = 'miss'",
    "false-alarm": f"outcome = 'found' AND {_JUDGEMENT} = 'false alarm'",
    "wrong-place": f"outcome = 'found' AND {_JUDGEMENT} = 'wrong place'",
    "present": "+trial_id IN (SELECT id FROM trials WHERE present)",  # + keeps SQLite from going trial by trial
    "not-present": "+trial_id IN (SELECT id FROM trials WHERE NOT present)",
}
_PHRASE = re.compile(r"(?<!\S)(?:(false)[\s_-]+(alarm)|(wrong)[\s_-]+(place)|(not)[\s_-]+(present))s?(?!\S)")

_LONGEST = "length(fixations) DESC, id DESC"
Order = Literal["oldest", "newest", "group", "worst", "longest", "slowest"]
ORDERS = {
    "oldest": "id",
    "newest": "id DESC",
    "group": "searcher_id, condition, id",
    "worst": f"CASE WHEN {_KEYWORDS['wrong']} THEN 0 WHEN outcome = 'failed' THEN 1 ELSE 2 END, {_LONGEST}",
    "longest": _LONGEST,
    "slowest": "coalesce(response_ms, total_ms(durations_ms)) DESC, id DESC",
}


def selection_sql(study: Study, selection: Selection) -> tuple[str, list[object]]:
    """The selection as an SQL condition on `episodes`, and its parameters."""
    clauses = [MEASURED if selection.measured else "1"]
    values: list[object] = []
    for column, allowed in {
        "searcher_id": selection.searcher_ids,
        "condition": selection.conditions,
        "trial_id": selection.trial_ids,
        "id": selection.episode_ids,
    }.items():
        if allowed is not None:
            # A trial has fewer episodes than a searcher, and + keeps SQLite from going through the searcher's.
            unindexed = "+" if column == "searcher_id" and selection.trial_ids else ""
            clauses.append(f"{unindexed}episodes.{column} IN ({', '.join('?' for _ in allowed)})")
            values += allowed
    if not selection.hidden and study.query("SELECT 1 FROM searchers WHERE hidden"):
        clauses.append("episodes.searcher_id NOT IN (SELECT id FROM searchers WHERE hidden)")
    for clause, parameters in word_clauses(selection.words, searcher_labels(study) if selection.words else {}):
        clauses.append(clause)
        values += parameters
    where = " AND ".join(clauses)
    if _JUDGEMENT in where:
        define_functions(study)
    return where, values


def define_functions(study: Study) -> None:
    """The SQL functions that a filter's words and the ORDERS call."""
    trials = scored_trials(study)

    def judge(row: int, outcome: str, x: float | None, y: float) -> str | None:
        # A trial that another process has stored meanwhile is judged at the next reading.
        return trials[row].judge(outcome, None if x is None else Point(x, y)) if row in trials else None

    with study.transaction(write=False) as db:
        db.create_function("judge", 4, judge)
        db.create_function("total_ms", 1, lambda blob: sum(unpack_durations(blob)))


def count_episodes(study: Study, selection: Selection = EVERYTHING) -> int:
    where, values = selection_sql(study, selection)
    return int(study.query(f"SELECT count(*) FROM episodes WHERE {where}", values)[0][0])


def word_clauses(words: str, labels: Mapping[int, str]) -> Iterator[tuple[str, list[object]]]:
    """A condition and its parameters for each word. `labels` are the searchers', by row id."""
    joined = _PHRASE.sub(lambda match: "-".join(filter(None, match.groups())), words.lower().replace(",", " "))
    for word in joined.split()[:_MOST_WORDS]:
        if word in _KEYWORDS:
            yield _KEYWORDS[word], []
        elif word.isdigit() and len(word) < 3:  # a seed or a subject; most file names hold every digit
            yield "rater = ?", [word]
        else:
            searchers = ", ".join(str(row) for row, label in labels.items() if word in label.lower())
            clause = f"""(searcher_id IN ({searchers}) OR ? IN (condition, lower(rater), outcome, role)
                OR trial_id IN (SELECT id FROM trials WHERE instr(lower(image || ' ' || target), ?)))"""
            yield clause, [word, word]


def select(
    study: Study,
    searchers: Sequence[str] = (),
    conditions: Sequence[str] = (),
    episodes: Sequence[int] = (),
    trial: str | None = None,
) -> Selection:
    """The episodes that pass every filter given. `trial` is a picture's name, with `:target` if need be."""
    for number in episodes:
        if not 0 < number < 2**63 or not count_episodes(study, Selection(episode_ids=[number])):
            raise no_episode(number)
    return Selection(
        searcher_ids=[row for name in searchers for row in named_searchers(study, name)] or None,
        conditions=_conditions(study, conditions) if conditions else None,
        trial_ids=list(trials_named(trials_where(study, "id IN (SELECT trial_id FROM episodes)"), trial))
        if trial
        else None,
        episode_ids=episodes or None,
    )


def on_trial(study: Study, trial: Trial) -> Selection:
    """The measured episodes on a trial, with imported ones that have its file name and target."""
    stored = trials_of_image(study, trial.image).items()
    rows = [row for row, other in stored if other.target == trial.target and other.picture in (None, trial.picture)]
    return Selection(trial_ids=rows, measured=True)


def _conditions(study: Study, typed: Sequence[str]) -> list[str]:
    """`all` is every one that the study has. An imported condition may have any name, even with a comma."""
    known, wanted = [name for (name,) in study.query("SELECT DISTINCT condition FROM episodes")], []
    for text in (part for listed in typed for part in ([listed] if listed in known else listed.split(","))):
        found = [name for name in known if text.strip().casefold() in (name.casefold(), "all")]
        with suppress(InputError):
            found = found or [name for name in known if name == parse_condition(text)]
        if not found:
            raise unknown("condition", text, known)
        wanted += found
    return wanted


def no_episode(number: int) -> InputError:
    return InputError(f"The study has no episode {number}. The Episodes screen and the CSV export show their IDs.")


def unknown(noun: str, wanted: str, known: Sequence[str], holder: str = "study") -> InputError:
    shown = sorted(known) if len(known) <= 12 else difflib.get_close_matches(wanted, known, 12, 0)
    return InputError(f"The {holder} has no {noun} {wanted!r}. It has: {'; '.join(shown) or 'none'}.")


def named_searchers(study: Study, text: str) -> list[int]:
    """A label picks its searcher. A name that is no label picks all that bear it. Letter case only breaks a tie."""
    labels, identities, typed = searcher_labels(study), read_searchers(study), text.strip().casefold()
    rows = (
        [row for row, label in labels.items() if label == text]
        or [row for row, label in labels.items() if label.casefold() == typed]
        or [row for row in labels if identities[row].name.casefold() == typed]
    )
    if not rows:
        raise unknown("searcher", text, list(labels.values()))
    return rows


def trials_named(trials: Mapping[int, Trial], wanted: str, holder: str = "study") -> dict[int, Trial]:
    """Those that a picture's name picks, with `:target` if need be."""
    image, _, target = wanted.partition(":")
    rows = [row for row, trial in trials.items() if trial.image == wanted] or [
        row
        for row, trial in trials.items()
        if image_name(image) in (trial.image, Path(trial.image).stem)
        and (not target or target_name(target) == trial.target)
    ]
    if not rows:
        raise unknown("trial", wanted, list({f"{trial.image}:{trial.target}" for trial in trials.values()}), holder)
    return {row: trials[row] for row in rows}
