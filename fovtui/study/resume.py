"""What a run has finished in a study, so that it can resume, and which of its shards the study lacks."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from fovtui.search.frame import HEIGHT, WIDTH
from fovtui.searchers.identity import Identity
from fovtui.study.filters import BY_SEARCHER, ON_TRIAL
from fovtui.study.read import read_records
from fovtui.study.records import SHARD, Record, Selection, unpack_durations
from fovtui.study.store import Study

Place = tuple[str, str, str]  # of an episode: its trial's key, its condition and its rater
_UNREADABLE = "yes IS NULL AND x IS NULL"
_CONTEXT_FULL = "(outcome = 'cap' AND reason IS NOT NULL)"


def finished_episodes(study: Study, searcher: Identity) -> dict[Place, str]:
    """The outcome of each."""
    rows = study.query(
        "SELECT trials.key, condition, rater, outcome FROM episodes JOIN trials ON trials.id = trial_id"
        f" WHERE {BY_SEARCHER} AND role = 'measured' AND outcome != 'interrupted'",
        [searcher.key],
    )
    return {row[:3]: row[3] for row in rows}


def context_full_episodes(study: Study, searcher: Identity) -> dict[Place, int | None]:
    """Those that ended when the context filled, with that context's size if it is known."""
    rows = study.query(
        "SELECT trials.key, condition, rater, json_extract(facts, '$.context_tokens') FROM episodes"
        " JOIN trials ON trials.id = trial_id JOIN provenances ON provenances.id = provenance_id"
        f" WHERE {BY_SEARCHER} AND role = 'measured' AND {_CONTEXT_FULL}",
        [searcher.key],
    )
    return {row[:3]: row[3] for row in rows}


def cornered_trials(study: Study, searcher: Identity) -> int:
    """On how many trials it has pointed, if every point lies in the top left tenth, as percentages do. Otherwise 0."""
    right, bottom, size = WIDTH / 10, HEIGHT / 10, searcher.settings.get("glimpse_size")
    if str(searcher.settings.get("coordinates")).startswith("pixels") and isinstance(size, int) and size >= 500:
        right = bottom = 100 * WIDTH / size  # there, percentages reach 100 of the glimpse's pixels
    points = f"FROM episodes JOIN steps ON episode_id = id WHERE {BY_SEARCHER} AND x IS NOT NULL"
    if study.query(f"SELECT 1 {points} AND (x > ? OR y > ?) LIMIT 1", [searcher.key, right + 1e-6, bottom + 1e-6]):
        return 0
    return int(study.query(f"SELECT count(DISTINCT trial_id) {points}", [searcher.key])[0][0])


def corner_note(label: str, searcher: Identity) -> tuple[str, str]:
    """The finding, and the advice if there is any."""
    note = f"Every point that {label} gave lies in the top left tenth of the picture."
    asked = searcher.settings.get("coordinates")
    if not isinstance(asked, str) or not asked.startswith(("0-1000", "pixels")):
        return note, ""
    return note, f"If they are percentages, it needs ⟨coordinates⟩ 0-100{'-yx' if asked.endswith('-yx') else ''}."


def stored_label(study: Study, searcher: Identity) -> tuple[str | None, bool]:
    """Its label, and whether it is hidden."""
    rows = study.query("SELECT label, hidden FROM searchers WHERE key = ?", [searcher.key])
    return (rows[0][0], bool(rows[0][1])) if rows else (None, False)


def answered_questions(study: Study, searcher: Identity, *, readable_only: bool) -> list[tuple[str, str]]:
    """The trial key and the question of each."""
    return study.query(
        "SELECT trials.key, question FROM answers JOIN trials ON trials.id = trial_id"
        f" WHERE {BY_SEARCHER} AND NOT (? AND {_UNREADABLE})",
        [searcher.key, readable_only],
    )


def reopen_failures(
    study: Study, episodes: Iterable[tuple[str, str, str, str]], questions: Iterable[tuple[str, str]]
) -> None:
    """Make these unfinished again if they failed or filled the context. Replies stay until they are replaced.

    An episode is a searcher key, trial key, condition and rater. Questions are named by the first two.
    """
    with study.transaction() as db:
        db.executemany(
            f"UPDATE episodes SET outcome = 'interrupted' WHERE {BY_SEARCHER} AND {ON_TRIAL}"
            f" AND condition = ? AND rater = ? AND role = 'measured' AND (outcome = 'failed' OR {_CONTEXT_FULL})",
            episodes,
        )
        db.executemany(f"DELETE FROM answers WHERE {BY_SEARCHER} AND {ON_TRIAL} AND {_UNREADABLE}", questions)


def recent_step_times(study: Study, searcher: Identity, condition: str) -> list[tuple[float, ...]]:
    """The milliseconds of each step of its latest episodes under a condition."""
    rows = study.query(
        f"SELECT durations_ms FROM episodes WHERE {BY_SEARCHER} AND condition = ?"
        " AND outcome NOT IN ('failed', 'interrupted') AND length(durations_ms) ORDER BY id DESC LIMIT 100",
        [searcher.key, condition],
    )
    return [unpack_durations(blob) for (blob,) in rows]


def _ranges(numbers: Sequence[int]) -> str:
    """
    >>> _ranges([2, 4, 5, 6])
    '2, 4–6'
    """
    present = set(numbers)
    firsts, lasts = ([number for number in numbers if number + step not in present] for step in (-1, 1))
    return ", ".join(
        f"{first}" if first == last else f"{first}–{last}" for first, last in zip(firsts, lasts, strict=True)
    )


def shard_gaps(study: Study) -> list[tuple[str, str]]:
    """What is missing from the sharded designs that the study holds parts of, each with its remedy."""
    designs: dict[tuple[str, int], dict[int, bool]] = defaultdict(dict)
    options: dict[str, dict[str, str]] = {}
    for (value,) in study.query("SELECT value FROM notes WHERE name LIKE ? ORDER BY name", [f"{SHARD}%"]):
        shard = json.loads(value)
        designs[shard["design"], shard["count"]][shard["index"]] = shard["complete"]
        options[shard["design"]] = shard.get("options") or options.get(shard["design"], {})
    # A design that was finished under another split lacks nothing.
    whole = {design for (design, total), shards in designs.items() if sum(shards.values()) == total}
    lacking = [
        warning
        for (design, total), shards in designs.items()
        if design not in whole
        for warning in _lacking(shards, total, f" of design {design[:6]}" if len(designs) > 1 else "")
    ]
    partial = [design for design in options if design not in whole and options[design]]
    return lacking + [_mismatch(partial[0], other, options) for other in partial[1:]]


def forget_designs(study: Study, removed: Identity, left: Sequence[Identity]) -> None:
    """Forget the shards of designs whose last group was removed, so that the study is not said to lack the rest."""
    with study.transaction() as db:
        for name, value in db.execute("SELECT name, value FROM notes WHERE name LIKE ?", [f"{SHARD}%"]).fetchall():
            keys = json.loads(value).get("searchers", ())
            if removed.key in keys and not any(other.key in keys for other in left):
                db.execute("DELETE FROM notes WHERE name = ?", [name])


def _mismatch(one: str, other: str, options: dict[str, dict[str, str]]) -> tuple[str, str]:
    values = {
        name: (options[one].get(name, "none"), options[other].get(name, "none"))
        for name in options[one] | options[other]
    }
    differing = "; ".join(f"{name} ({here} against {there})" for name, (here, there) in values.items() if here != there)
    return (
        f"Designs {one[:6]} and {other[:6]} differ in {differing or 'which settings each model has'}.",
        "The shards of one design need the same options.",
    )


def _lacking(shards: dict[int, bool], total: int, which: str) -> Iterator[tuple[str, str]]:
    missing = [index for index in range(1, total + 1) if index not in shards]
    unfinished = sorted(index for index, complete in shards.items() if not complete)
    for numbers, state, remedy in (missing, "missing", "Import"), (unfinished, "unfinished", "Resume and import"):
        if numbers:
            noun, verb, them = ("Shard", "is", "it") if len(numbers) == 1 else ("Shards", "are", "them")
            yield (
                f"{noun} {_ranges(numbers)} of {total}{which} {verb} {state}.",
                f"{remedy} {them} for the whole design.",
            )


def decided_episodes(study: Study, searcher: Identity) -> list[Record]:
    """A varied hundred of those that ran their course: the longest of each condition and outcome, then the next."""
    rows = study.query(
        f"SELECT id FROM episodes WHERE {BY_SEARCHER} AND outcome NOT IN ('failed', 'interrupted') ORDER BY"
        " row_number() OVER (PARTITION BY condition, outcome ORDER BY length(fixations) DESC, rater, id),"
        " length(fixations) DESC, id LIMIT 100",
        [searcher.key],
    )
    ids = [number for (number,) in rows]
    records = read_records(study, Selection(episode_ids=ids, hidden=True), steps=False)
    return sorted(records, key=lambda record: ids.index(record.id))
