import os
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

import fovtui
from fovtui.errors import FovtuiError
from fovtui.search.episode import Episode
from fovtui.searchers.identity import Identity
from fovtui.stimuli.trial import Trial
from fovtui.study import migration
from fovtui.study.filters import count_episodes
from fovtui.study.participants import read_participants
from fovtui.study.read import read_records
from fovtui.study.records import Record
from fovtui.study.searchers import searcher_labels
from fovtui.study.store import Study
from fovtui.study.write import add_records, save_progress


def tables(path):
    """Each table's columns and rows."""
    with closing(sqlite3.connect(path)) as db:
        names = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {
            name: (db.execute(f"PRAGMA table_info({name})").fetchall(), db.execute(f"SELECT * FROM {name}").fetchall())
            for name in names
        }


def upgrade(path):
    with Study(path) as study, study.transaction():
        pass


@pytest.fixture(params=["format_1", "format_2"])
def older(request):
    return request.getfixturevalue(request.param)


def test_a_migrated_study_keeps_every_value_and_has_the_schema_of_a_new_one(older, tmp_path):
    def indexes(path):
        with closing(sqlite3.connect(path)) as db:
            assert db.execute("PRAGMA foreign_key_check").fetchall() == []
            return sorted(db.execute("SELECT type, name, sql LIKE '%AUTOINCREMENT%' FROM sqlite_master"))

    before = tables(older)
    upgrade(older)
    upgrade(tmp_path / "new.db")
    after, new = tables(older), tables(tmp_path / "new.db")
    assert {name: after[name][0] for name in after} == {name: new[name][0] for name in new}
    assert indexes(older) == indexes(tmp_path / "new.db")
    for name, (columns, rows) in before.items():
        assert [row[: len(columns)] for row in after[name][1] if row[0] != "searchers"] == rows


def test_reading_never_changes_a_study(older, quick_cli):
    before = older.read_bytes()
    for command in "report", "groups", "participants", "export --format jsonl", "run --model random --dry-run":
        quick_cli(*command.split())
    assert fovtui.report(older).groups.size and fovtui.tables(older)["episodes"].size
    assert older.read_bytes() == before
    quick_cli("groups", "hide", "random")
    assert older.read_bytes() != before and "hidden" in quick_cli("groups").out


def test_a_reader_of_an_older_format_sees_what_others_write(older):
    with Study(older) as reader, Study(older) as writer:
        assert reader.note("a") is None
        writer.set_note("a", 1)
        assert reader.note("a") == 1
        reader.set_note("a", 2)
        assert writer.note("a") == 2


def test_a_migration_that_breaks_off_leaves_format_1(format_1, monkeypatch):
    before = tables(format_1)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setitem(migration._STEPS, 3, lambda db: 1 / 0)
        upgrade(format_1)
    assert tables(format_1) == before
    with Study(format_1) as study:
        assert count_episodes(study) == 136


def test_importing_a_study_leaves_its_file_alone(format_1, quick_cli):
    before = format_1.read_bytes()
    quick_cli("import", format_1, "--study", "new.db")
    assert format_1.read_bytes() == before
    with Study(format_1) as old, Study("new.db") as new:
        assert sorted(searcher_labels(new).values()) == sorted(searcher_labels(old).values())


@pytest.mark.parametrize("migrated", [False, True])
def test_a_read_only_study_reports_and_is_left_as_it_was(format_1, quick_cli, migrated, monkeypatch):
    if migrated:
        upgrade(format_1)
    before = format_1.read_bytes()
    format_1.chmod(0o444)
    if os.access(format_1, os.W_OK):  # root may write to any file
        monkeypatch.setattr(os, "access", lambda path, mode: bool(Path(path).stat().st_mode >> 6 & mode))
    assert "wanderer" in quick_cli("report").out
    with Study(format_1) as study, pytest.raises(FovtuiError, match="read-only"):
        study.set_note("a", 1)
    assert (format_1.read_bytes(), list(format_1.parent.glob("*.db-*"))) == (before, [])


def test_factors_numbers_and_reasons_are_stored(study):
    trial = Trial("a.png", "cup", factors={"set_size": 8.0})
    assert (trial.key, hash(trial)) == (Trial("a.png", "cup").key, hash(Trial("a.png", "cup")))
    record = Record(Identity("m", "model"), "sharp", trial, "0", factors={"block": "b"}, number=3)
    save_progress(study, record)
    [stored] = read_records(study)
    assert (stored.trial.factors, stored.factors, stored.number) == ({"set_size": 8.0}, {"block": "b"}, 3)
    study.query("INSERT INTO participants (id, excluded, reason) VALUES ('P1', 1, 'asleep')")
    assert read_participants(study)[0].reason == "asleep"


def test_a_label_stays_when_namesakes_arrive(study):
    first = Record(Identity("m", "model", {"memory": 1}), "sharp", Trial("a.png", "cup"), "0", Episode(outcome="cap"))
    add_records(study, [first])
    add_records(study, [replace(first, searcher=Identity("m", "model", settings)) for settings in ({"memory": 3}, {})])
    labelled = list(searcher_labels(study).values())
    assert labelled == ["m", "m (memory=3)", "m (memory=none)"]


def test_a_label_that_holds_a_served_models_path_is_cut_to_the_files_name(study):
    for name in "/a/m.gguf", "/b/m.gguf":
        add_records(
            study, [Record(Identity(name, "model"), "sharp", Trial("a.png", "cup"), "0", Episode(outcome="cap"))]
        )
    study.query("UPDATE searchers SET label = name")
    study.query("PRAGMA user_version = 2")
    with Study(study.path) as opened:
        assert list(searcher_labels(opened).values()) == ["m.gguf", f"m.gguf #{Identity(name, 'model').key[:6]}"]
