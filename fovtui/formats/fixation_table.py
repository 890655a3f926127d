"""An eye tracker's table, one row a fixation: Data Viewer's report, our own fixations.csv or a plain one."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import takewhile
from typing import Any, NamedTuple, get_args

from fovtui.errors import InputError
from fovtui.formats.fields import MAX_PIXELS, MAX_SCANPATH, MAX_TIME, Screen, condition_name, imported_trial
from fovtui.formats.sources import Source
from fovtui.jobs import check_cancel
from fovtui.search.conditions import EYE_TRACKER
from fovtui.search.episode import Episode, Outcome
from fovtui.searchers.identity import Identity, Kind
from fovtui.stimuli.tables import OVERFLOW, YES_OR_NO, NoHeader, Row, Table, factor_name, is_blank, plain, read_table
from fovtui.stimuli.trial import Trial, image_name, target_name
from fovtui.study.records import Record
from fovtui.text import count

MAX_BYTES = 500_000_000
# Each column's headers, the best first.
COLUMNS = {
    "subject": (
        "subject",
        "rater",
        "participant",
        "subject_id",
        "participant_id",
        "participant_name",
        "RECORDING_SESSION_LABEL",
    ),
    "image": ("image", "picture", "stimulus", "image_name", "filename", "file", "Presented Media name"),
    "target": ("target", "target_name", "task"),
    "x": ("x", "CURRENT_FIX_X", "fix_x", "fixation_x", "Fixation point X", "Fixation point X [DACS px]"),
    "y": ("y", "CURRENT_FIX_Y", "fix_y", "fixation_y", "Fixation point Y", "Fixation point Y [DACS px]"),
    "duration": (
        "duration_ms",
        "duration",
        "CURRENT_FIX_DURATION",
        "fix_duration",
        "fixation_duration",
        "Gaze event duration",
    ),
    "fixation": ("fixation", "CURRENT_FIX_INDEX", "fix_index", "fixation_index"),
    "trial": ("trial_number", "trial", "TRIAL_INDEX"),
    "present": ("present", "target_present"),
    "correct": ("correct", "accuracy"),
    "response_ms": ("response_ms", "rt_ms", "rt", "response_time", "reaction_time"),
    "condition": ("condition",),
    "practice": ("practice", "is_practice"),
}
_REQUIRED = ("subject", "image", "target", "x", "y")
# What only our own table has. They count in a table that has an `episode_id` and `in_measures`.
_OWN = ("episode_id", "in_measures", "searcher", "kind", "outcome", "found_x_px", "found_y_px")
_DERIVED = ("trial_id", "right", "saccade_deg", "on_target", "first_key_ms", "aiming_ms", "hidden_ms", "input")
# These tell one search from another.
_APART = ("episode_id", "subject", "trial", "condition", "image", "target", "practice")
_NORMAL: dict[str, Callable[[str], str]] = {"condition": condition_name, "image": image_name, "target": target_name}
# Data Viewer's own columns, which are no factors.
_BOOKKEEPING = re.compile(
    "(current|next|previous)(fix|sac)|trial(label|starttime|fixationtotal|recycled)|ip(index|label|start|end|duration)"
    "|lastbutton|datafile|eyeused"
)
_PRESENCE = {"present": True, "tp": True, "absent": False, "ta": False}
_TRUTH = YES_OR_NO | _PRESENCE | {"correct": True, "incorrect": False}


class _Fixation(NamedTuple):
    position: float  # by which a scanpath's are sorted
    x: float
    y: float
    duration: float | None


@dataclass
class _Search:
    """The rows of one episode."""

    first: Row
    fixations: list[_Fixation] = field(default_factory=list)


def read(source: Source) -> Iterator[Record]:
    return _Reader(source).records()


def _open(source: Source) -> Table:
    if unknown := [name for name in source.columns if name not in COLUMNS]:
        raise InputError(f"⟨column⟩ names {unknown[0]!r}. It takes {', '.join(COLUMNS)}.")
    taken = {plain(header) for header in source.columns.values()}
    spellings = {name: [each for each in usual if plain(each) not in taken] for name, usual in COLUMNS.items()}
    for name in "duration", "response_ms":
        spellings[name] += [f"{each} ms" for each in spellings[name]]
    spellings |= {name: [header] for name, header in source.columns.items()}
    # A set of scenes can say what was sought in each picture.
    required = [name for name in _REQUIRED if name != "target" or not source.labels.trials]
    required = [*dict.fromkeys([*required, *source.columns])]
    try:
        table = read_table(source.path, spellings, required, MAX_BYTES)
    except NoHeader as error:
        raise InputError(f"{error} {_lacking(source, spellings, required)}") from error
    if table.others.keys() >= {*_OWN[:2]}:
        return replace(
            table, columns=table.columns | {name: table.others[name] for name in _OWN if name in table.others}
        )
    return table


def _lacking(source: Source, spellings: dict[str, list[str]], required: Sequence[str]) -> str:
    """Advice for a table whose header has only some of the columns."""
    for anchor in _REQUIRED:
        try:
            table = read_table(source.path, spellings, [anchor], MAX_BYTES)
        except InputError:
            continue
        lacking = [name for name in required if name not in table.columns]
        advice = f"It lacks {', '.join(lacking)}: add that, or pass ⟨column⟩ {lacking[0]}=HEADER."
        if table.others:
            advice += f" Its other headers are: {', '.join(list(table.others)[:30])}."
        if "target" in lacking:
            advice += " ⟨scenes⟩ SET can give each picture's target."
        return advice
    return "Name other headers with ⟨column⟩ NAME=HEADER."


class _Reader:
    def __init__(self, source: Source) -> None:
        self._source, self._table = source, _open(source)
        self._screen = Screen(source, bool(source.stretch))  # a screen shows a picture in its own shape
        self._own = "episode_id" in self._table.columns
        # The further columns that may be factors: a factor has one value in each episode.
        self._factors = [
            header
            for header in self._table.others
            if not (_BOOKKEEPING.match(plain(header)) or (self._own and header in _DERIVED))
        ]
        self._eyes = [header for header in self._table.others if plain(header) in ("eye", "eyeused")]
        self._noticed: Counter[str] = Counter()
        self._spellings: dict[tuple[str, str], str] = {}
        self._spelled = cache(self._spell)

    def records(self) -> Iterator[Record]:
        searches = self._searches()
        # In COCO-Search18's terms, the condition is whether the target is there.
        if all(search.first.cells.get("condition", "").lower() in _PRESENCE for search in searches):
            for search in searches:
                search.first.cells.setdefault("present", search.first.cells.pop("condition"))
        headers = {factor_name(header, "table"): header for header in reversed(self._factors) if plain(header)}
        levels = {
            name: self._table.levels({c: _unescaped(c) for search in searches if (c := search.first.others[header])})
            for name, header in reversed(headers.items())
        }
        records = []
        for search in searches:
            check_cancel(self._source.cancel)
            cells = {name: search.first.others[header] for name, header in headers.items()}
            factors = {name: known[cells[name]] for name, known in levels.items() if cells[name] in known}
            try:
                records.append(self._record(search, factors))
            except InputError as error:
                raise InputError(f"{self._source.path}, row {search.first.line}: {error}") from error
        self._screen.check()
        self._check_units(records)
        seen = set()
        for record in sorted(records, key=lambda record: record.number or 0):
            if record.role == "practice":
                yield record
                continue
            place = record.searcher.key, record.rater, record.condition, record.trial.image, record.trial.target
            self._noticed["repeat"] += place in seen
            yield replace(record, role="repeat") if place in seen else record
            seen.add(place)
        used = {name: headers[name] for name, known in levels.items() if known}
        self._source.notes.extend(f"{self._source.path}: {note}" for note in self._notes(records, used))

    def _searches(self) -> list[_Search]:
        searches: dict[tuple[str, ...], _Search] = {}
        last = None
        for row in self._table.rows():
            check_cancel(self._source.cancel)
            try:
                if row.overflow:
                    raise InputError(OVERFLOW)
                key = tuple(self._spelled(name, row.cells[name]) for name in _APART if name in row.cells)
                if key not in searches:
                    searches[key] = _Search(row)
                elif key != last and not row.cells.keys() & {"fixation", "trial"}:
                    raise InputError(
                        f"this subject's search of {row.cells['image']} began in row {searches[key].first.line}, and"
                        " others came between. Add a column `trial` to tell two searches apart, or sort the rows."
                    )
                self._add(searches[key], row)
            except InputError as error:
                raise InputError(f"{self._source.path}, row {row.line}: {error}") from error
            last = key
        measured = [
            search for search in searches.values() if _TRUTH.get(search.first.cells.get("in_measures", "1").lower())
        ]
        self._noticed["unmeasured"] = len(searches) - len(measured)
        if not (placed := [search for search in measured if search.fixations]):
            raise InputError(f"{self._source.path} has no fixations below its header.")
        return placed

    def _spell(self, name: str, cell: str) -> str:
        """One spelling for all the ways in which a subject, picture or the like is typed in this table."""
        text = re.sub(r"^([0-9]+)[.,]0+$", r"\1", _unescaped(cell))
        if not text and name not in ("trial", "practice"):
            raise InputError(f"the {name} is empty.")
        text = _NORMAL.get(name, str)(text)
        return self._spellings.setdefault((name, unicodedata.normalize("NFKC", text).casefold()), text)

    def _add(self, search: _Search, row: Row) -> None:
        cells, first = row.cells, search.first
        for name in "present", "correct", "response_ms":
            # Some tables give these only in one of an episode's rows.
            if name in cells and cells[name].lower() != first.cells[name].lower() and not is_blank(cells[name]):
                if not is_blank(first.cells[name]):
                    raise InputError(
                        f"{name} differs from row {first.line}, in the same search. If these are two searches, add a"
                        " column `trial` to tell them apart."
                    )
                first.cells[name] = cells[name]
        if row.others != first.others:
            if any(row.others[header] != first.others[header] for header in self._eyes):
                raise InputError(
                    "this search has fixations of both eyes, which would count twice. Keep one eye's rows."
                )
            self._factors = [header for header in self._factors if row.others[header] == first.others[header]]
        x, y = (self._number(cells, name, -MAX_PIXELS, MAX_PIXELS) for name in "xy")
        if x is None or y is None:
            self._noticed["placeless"] += 1
            return
        position = self._number(cells, "fixation") if "fixation" in cells else row.line
        if position is None:
            raise InputError("the fixation's number is empty.")
        fixation, last = _Fixation(position, x, y, self._number(cells, "duration")), search.fixations[-1:]
        # Some trackers write a fixation again for each of its samples.
        if last == [fixation] or (last and "fixation" not in cells and last[0][1:] == fixation[1:]):
            self._noticed["sample"] += 1
        elif len(search.fixations) == MAX_SCANPATH:
            raise InputError(f"a scanpath may have {MAX_SCANPATH:,} fixations. Are these rows samples, not fixations?")
        else:
            search.fixations.append(fixation)

    def _number(self, cells: dict[str, str], name: str, least: float = 0, most: float = MAX_TIME) -> float | None:
        if is_blank(cell := cells.get(name, "")):
            return None
        if not least <= (number := self._table.number(name, cell)) <= most:
            raise InputError(f"{name} is {cell}, which is {'negative' if number < 0 == least else 'out of range'}.")
        return number

    def _record(self, search: _Search, factors: dict[str, str | float]) -> Record:
        cells = {
            name: self._spelled(name, cell) if name in _APART else _unescaped(cell)
            for name, cell in search.first.cells.items()
        }
        positions, xs, ys, durations = zip(*sorted(search.fixations, key=lambda each: each.position), strict=True)
        if len(set(positions)) < len(positions):
            raise InputError(
                "two fixations of this search have one number. Add a column `trial` to tell searches apart."
            )
        known = tuple(takewhile(lambda duration: duration is not None, durations))
        self._noticed["gap"] += any(durations[len(known) :])
        labels = self._source.labels
        target = cells.get("target") or labels.only_target(cells["image"])
        trial = labels.of(imported_trial(cells["image"], target, _truth(cells, "present")))
        x, y = (self._number(cells, f"found_{name}_px", -MAX_PIXELS, MAX_PIXELS) for name in "xy")
        found = None if x is None or y is None else self._screen.point(x, y)
        number = re.fullmatch(r"(?i:trial)?\W*([0-9]{1,9})", cells.get("trial", ""))
        if not number and not is_blank(cells.get("trial", "")):
            raise InputError(f"trial is {cells['trial']!r}, and should be the trial's number. Rename that column.")
        name = self._source.searcher if is_blank(cells.get("searcher", "")) else cells["searcher"]
        return Record(
            searcher=Identity(name, _one_of(cells, "kind", get_args(Kind)) or "eye-tracker"),
            condition=cells.get("condition", EYE_TRACKER),
            trial=trial,
            rater=cells["subject"],
            episode=Episode(self._screen.scanpath(xs, ys), (), _outcome(cells, trial), found),
            role="practice" if _truth(cells, "practice") else "measured",
            durations_ms=known,
            response_ms=self._number(cells, "response_ms"),
            factors=factors,
            number=int(number[1]) if number else None,
        )

    def _check_units(self, records: Sequence[Record]) -> None:
        longest = {
            "duration": max((each for record in records for each in record.durations_ms), default=0),
            "response_ms": max(record.response_ms or 0 for record in records),
        }
        for name, most in longest.items():
            if 0 < most < 30 and not self._own:
                raise InputError(f"{self._source.path}: {name} seems to be in seconds. Give it in milliseconds.")

    def _notes(self, records: Sequence[Record], factors: dict[str, str]) -> Iterator[str]:
        if factors:
            yield f"the factors are {', '.join(factors)}."
        unused = [header for header in self._table.others if header not in factors.values()]
        if unused := unused + [f"number {number}" for number in self._table.unnamed()]:
            yield f"these columns were not used: {', '.join(unused)}."
        if self._screen.reshaped and self._source.stretch is None:
            yield "the screen was fitted into the frame, keeping its shape. ⟨stretch⟩ would fill the frame."
        if number := self._noticed["placeless"]:
            yield f"left out {count(number, 'row')} without a position."
        if number := self._noticed["sample"]:
            yield f"left out {count(number, 'row')} that only repeated the fixation above."
        if number := sum(record.role == "practice" for record in records):
            yield f"{count(number, 'episode')} of practice will stay out of the measures."
        if number := self._noticed["unmeasured"]:
            yield f"left out {count(number, 'episode')} whose in_measures is false."
        if number := self._noticed["gap"]:
            yield f"in {count(number, 'episode')}, a duration is missing, and the later ones were left out."
        if number := self._noticed["repeat"]:
            yield f"{count(number, 'episode')} repeated a subject's trial, and will stay out of the measures."
        if number := sum(record.trial.present is None for record in records):
            yield f"{count(number, 'episode')} cannot be scored without a column `present`, or ⟨scenes⟩."
        if number := sum(record.episode.outcome == "undecided" for record in records):
            yield f"{count(number, 'episode')} came without `correct`, and will have no decision measures."


def _unescaped(cell: str) -> str:
    """Without the mark by which our exports keep text from being taken for a formula."""
    return re.sub(r"^'(?=\s*[=+@-])", "", cell)


def _truth(cells: dict[str, str], name: str) -> bool | None:
    if is_blank(cell := cells.get(name, "").lower()) or cell == "unknown":
        return None
    if cell not in _TRUTH:
        raise InputError(f"{name} is {cells[name]!r}. Write yes or no, or 1 or 0.")
    return _TRUTH[cell]


def _one_of(cells: dict[str, str], name: str, allowed: Sequence[str]) -> Any:
    if (cell := cells.get(name, "").lower()) and cell not in allowed:
        raise InputError(f"{name} is {cells[name]!r}, and should be one of {', '.join(allowed)}.")
    return cell


def _outcome(cells: dict[str, str], trial: Trial) -> Outcome:
    stated: Outcome | None = _one_of(cells, "outcome", get_args(Outcome))
    if stated or (correct := _truth(cells, "correct")) is None:
        return stated or "undecided"
    if trial.present is None:
        raise InputError(
            f"`correct` gives the decision only if it is known whether the {trial.target} is in {trial.image}."
            " Add a column `present`, or pass ⟨scenes⟩ with a set that has this trial."
        )
    return "found" if trial.present == correct else "absent"
