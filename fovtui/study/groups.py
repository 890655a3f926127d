"""A study's groups of episodes, by searcher: listing, describing, renaming, hiding and removing them."""

import difflib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fovtui.errors import FovtuiError, InputError
from fovtui.hashing import canonical
from fovtui.options import GroupOptions, Values
from fovtui.searchers.base import Origin
from fovtui.searchers.identity import Identity, differences
from fovtui.study.filters import BY_PARTICIPANTS, BY_SEARCHER, count_episodes, unknown
from fovtui.study.participants import read_participants
from fovtui.study.records import LOCAL, UNFINISHED, Selection
from fovtui.study.resume import forget_designs
from fovtui.study.searchers import HAS_EPISODES, has_searcher, read_searchers
from fovtui.study.store import Study
from fovtui.text import count, without_credentials

MAX_LABEL = 200


@dataclass(frozen=True)
class StoredSearcher:
    id: int  # the searcher's row, for a `Selection`
    label: str
    searcher: Identity
    hidden: bool
    conditions: dict[str, int]  # how many episodes each has, unfinished and practice ones included

    @property
    def episodes(self) -> int:
        return sum(self.conditions.values())


def list_groups(study: Study) -> list[StoredSearcher]:
    """Oldest first, the hidden ones included. It reads only an index of the episodes."""
    with study.transaction(write=False) as db:
        searchers, hidden = read_searchers(study), dict(db.execute("SELECT id, hidden FROM searchers"))
        counts: dict[int, dict[str, int]] = defaultdict(dict)
        for row, condition, number in db.execute("SELECT searcher_id, condition, count(*) FROM episodes GROUP BY 1, 2"):
            counts[row][condition] = number
    return [
        StoredSearcher(row, searchers[row].label or searchers[row].name, searchers[row], bool(hidden[row]), conditions)
        for row, conditions in sorted(counts.items())
    ]


def find_group(groups: Sequence[StoredSearcher], label: str) -> StoredSearcher:
    for group in groups:
        if group.label == label.strip():
            return group
    raise unknown("group", label, [group.label for group in groups])


def neighbour(group: StoredSearcher, groups: Sequence[StoredSearcher]) -> StoredSearcher | None:
    """The other group of its kind that differs from it least, and by preference has its name."""
    own = group.searcher
    return min(
        (other for other in groups if other.id != group.id and other.searcher.kind == own.kind),
        key=lambda other: (other.searcher.name != own.name, len(differences(own, other.searcher))),
        default=None,
    )


def checked_label(text: str) -> str:
    label = text.strip()
    if not 0 < len(label) <= MAX_LABEL or not label.isprintable():
        raise InputError(f"A label is one line of 1 to {MAX_LABEL} characters, not {text!r:.60}.")
    return label


def _require(study: Study, group: StoredSearcher) -> None:
    if not has_searcher(study, group.id):
        raise FovtuiError(f"{group.label} was already removed, in another terminal.")


def rename(study: Study, group: StoredSearcher, text: str) -> None:
    """Only the label changes, so the group still resumes."""
    label = checked_label(text)
    with study.transaction() as db:
        _require(study, group)
        if any(other.label == label and other.id != group.id for other in list_groups(study)):
            raise InputError(f"Another group is called {label!r}. Choose another label, or rename that one first.")
        db.execute("UPDATE searchers SET label = NULL WHERE label = ?", [label])
        db.execute("UPDATE searchers SET label = ? WHERE id = ?", (label, group.id))


def set_hidden(study: Study, group: StoredSearcher, hidden: bool) -> None:
    with study.transaction() as db:
        _require(study, group)
        db.execute("UPDATE searchers SET hidden = ? WHERE id = ?", (hidden, group.id))


def remove(study: Study, group: StoredSearcher) -> None:
    """Delete a group for good, with the one-shot answers that no other shares, if it is still as the user saw it."""
    with study.transaction() as db:
        _require(study, group)
        if (now := count_episodes(study, Selection(searcher_ids=[group.id], hidden=True))) > group.episodes:
            raise FovtuiError(
                f"{group.label} has grown from {group.episodes:,} to {count(now, 'episode')} meanwhile, so it was not"
                " removed. Stop what is adding to it, and remove it again."
            )
        # What people were shown stays seen, so that their next search of it is a repeat.
        db.execute(
            "INSERT OR IGNORE INTO sightings SELECT DISTINCT rater, picture FROM episodes"
            f" JOIN trials ON trials.id = trial_id WHERE searcher_id = ? AND {BY_PARTICIPANTS}",
            [group.id],
        )
        db.execute("DELETE FROM episodes WHERE searcher_id = ?", [group.id])
        db.execute("UPDATE searchers SET label = NULL, hidden = 0 WHERE id = ?", [group.id])
        asked, left = group.searcher.for_questions().key, [other.searcher for other in list_groups(study)]
        forget_designs(study, group.searcher, left)
        if all(other.for_questions().key != asked for other in left):
            db.execute(f"DELETE FROM answers WHERE {BY_SEARCHER}", [asked])
        db.execute(
            "DELETE FROM searchers WHERE key IN (?, ?) AND label IS NULL"
            f" AND id NOT IN (SELECT searcher_id FROM answers) AND NOT {HAS_EPISODES}",
            (group.searcher.key, asked),
        )


@dataclass(frozen=True)
class Description:
    facts: list[tuple[str, str]]
    origin: list[tuple[str, str]]  # the options that it was last opened with
    differences: list[tuple[str, str, str]]  # a setting, its value here, and the other group's
    prompt_changes: list[str]  # lines that begin with + are only here, and with - only there
    prompt: str


def _text(value: object) -> str:
    return value if isinstance(value, str) else "none" if value is None else canonical(value)


def describe(study: Study, group: StoredSearcher, beside: StoredSearcher | None) -> Description:
    settings = dict(group.searcher.settings)
    prompt = str(settings.pop("prompt", "")) if group.searcher.kind == "model" else ""
    differing = differences(group.searcher, beside.searcher) if beside else {}
    ours, theirs = (_text(each).splitlines() for each in differing.pop("prompt", ("", "")))
    sql = "SELECT outcome, count(*) FROM episodes WHERE searcher_id = ? GROUP BY 1 ORDER BY 2 DESC, 1"
    ended = study.query(sql, [group.id])
    return Description(
        facts=[
            ("label", group.label + (" (hidden)" if group.hidden else "")),
            ("name", group.searcher.name),
            ("kind", group.searcher.kind),
            ("episodes", ", ".join(f"{number:,} {outcome}" for outcome, number in ended)),
            ("conditions", ", ".join(f"{name} ({number:,})" for name, number in group.conditions.items())),
            *((name, _text(value)) for name, value in settings.items()),
        ],
        origin=[(name, _text(value)) for name, value in stored_origin(study, group.searcher).items()],
        differences=[(name, _text(here), _text(there)) for name, (here, there) in differing.items()],
        prompt_changes=[
            line for line in list(difflib.unified_diff(theirs, ours, n=0))[2:] if not line.startswith("@@")
        ],
        prompt=prompt,
    )


def remember_origin(study: Study, searcher: Identity, origin: Origin) -> None:
    """Keep what the identity does not say: the model's path or server, and how it was run."""
    given = {name: value for name, value in origin.options.given.items() if name not in GroupOptions.declared()}
    facts = {name: str(value.absolute()) if isinstance(value, Path) else value for name, value in given.items()}
    if server := origin.options.server:
        facts["server"] = without_credentials(server)
    is_file = not server and searcher.kind == "model" and Path(origin.model).exists()
    facts["model"] = str(Path(origin.model).absolute()) if is_file else origin.model
    study.set_note(_origin_note(searcher), facts)


def stored_origin(study: Study, searcher: Identity) -> Values:
    """The `model` and options of its latest run in this study, by name. Imported searchers have none."""
    return study.note(_origin_note(searcher)) or {}


def _origin_note(searcher: Identity) -> str:
    return f"{LOCAL}origin:{searcher.as_run().key}"


@dataclass(frozen=True)
class Overview:
    groups: list[StoredSearcher]  # the newest first, without the hidden ones
    hidden: int
    participants: int  # those in the pilot
    unfinished: bool  # whether the last run stopped short

    @property
    def episodes(self) -> int:
        return sum(group.episodes for group in self.groups)

    @property
    def next_step(self) -> tuple[str, str]:
        """A screen's name, and why."""
        if not self.groups and self.hidden:
            return "groups", "Every group is hidden. Restore one to see its results."
        if not self.groups:
            return "watch", "Watch a model search. Nothing needs setting up."
        if self.unfinished:
            return "run", "The last run did not finish. Resume it where it stopped."
        if self.participants == 1 and all(group.searcher.kind == "pilot" for group in self.groups):
            return "play", "Sit a second participant: people are measured against each other."
        if all(group.searcher.watched or group.searcher.kind == "duel" for group in self.groups):
            return "run", "Run a model on many trials, so that there is enough to measure."
        return "results", "See who decides, finds and looks like whom."


def overview(study: Study) -> Overview:
    groups = list_groups(study)
    return Overview(
        groups=[group for group in reversed(groups) if not group.hidden],
        hidden=sum(group.hidden for group in groups),
        participants=sum(person.number is not None and not person.excluded for person in read_participants(study)),
        unfinished=bool(study.note(UNFINISHED)),
    )
