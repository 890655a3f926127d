"""A study's searchers. Each one's label is stored, so it names the same searcher whoever else arrives."""

import json
import sqlite3
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from fovtui.searchers.identity import Identity, label_among

if TYPE_CHECKING:
    from fovtui.study.store import Study

HAS_EPISODES = "EXISTS (SELECT 1 FROM episodes WHERE searcher_id = searchers.id)"


def searchers_where(db: sqlite3.Connection, where: str) -> dict[int, Identity]:
    rows = db.execute(f"SELECT id, name, kind, settings, label FROM searchers WHERE {where}")
    return {row: Identity(name, kind, json.loads(settings), label) for row, name, kind, settings, label in rows}


def read_searchers(study: "Study") -> dict[int, Identity]:
    with study.transaction(write=False) as db:
        return searchers_where(db, "1")


def searcher_labels(study: "Study") -> dict[int, str]:
    """The label of each searcher that has episodes and is not hidden, by row id."""
    return dict(study.query(f"SELECT id, label FROM searchers WHERE NOT hidden AND {HAS_EPISODES} ORDER BY id"))


def has_searcher(study: "Study", row: int) -> bool:
    """False once its group has been removed, even if the same searcher has begun another."""
    return bool(study.query("SELECT 1 FROM searchers WHERE id = ?", [row]))


def give_labels(db: sqlite3.Connection, searchers: Collection[Identity]) -> None:
    """Label those that have none: by the label they ask for or else their name, and what sets them apart."""
    unlabelled = "SELECT 1 FROM searchers WHERE key = ? AND label IS NULL"
    new = [searcher for searcher in searchers if db.execute(unlabelled, [searcher.key]).fetchone()]
    if not new:
        return
    # A label that never had an episode was never shown, and is free.
    old = list(searchers_where(db, f"label IS NOT NULL AND {HAS_EPISODES}").values())
    taken = {searcher.label for searcher in old}
    for searcher in sorted(new, key=lambda searcher: searcher.label is None):
        rivals, stem = _rivals(searcher, old, new), searcher.label or searcher.stem or searcher.short_name
        plain, full = label_among(searcher, rivals, stem), label_among(searcher, rivals, stem, in_full=True)
        choices = plain, full, f"{plain} #{searcher.key[:6]}", f"{plain} #{searcher.key}"
        label = next(choice for choice in choices if choice not in taken)
        taken.add(label)
        db.execute("UPDATE searchers SET label = NULL WHERE label = ?", [label])
        db.execute("UPDATE searchers SET label = ? WHERE key = ?", (label, searcher.key))


def _rivals(searcher: Identity, old: Sequence[Identity], new: Sequence[Identity]) -> list[Identity]:
    """Those that its label must tell it from."""
    if asked := searcher.label or searcher.stem:
        earlier = [other for other in old if other.label == asked or str(other.label).startswith(f"{asked} (")]
        return earlier + [other for other in new if other.label == asked]
    others = [*old, *(other for other in new if not other.label)]
    return [other for other in others if other.short_name == searcher.short_name and other.watched == searcher.watched]
