import sqlite3
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fovtui.errors import FovtuiError, InputError
from fovtui.protocols.attempt import SearcherAttempt
from fovtui.search.episode import Episode, Step, absent, look
from fovtui.search.frame import Box
from fovtui.searchers.baselines.blind import RandomSearcher
from fovtui.searchers.identity import Identity, labels
from fovtui.stimuli.sets import load_set
from fovtui.stimuli.trial import Trial
from fovtui.study.filters import count_episodes
from fovtui.study.read import read_records
from fovtui.study.records import Record, Selection
from fovtui.study.store import Study
from fovtui.study.write import add_records

TRIAL = Trial("a.jpg", "'; DROP TABLE trials; --", True, (Box(1, 2, 3, 4),))
DONE = Record(Identity("m", "model"), "sharp", TRIAL, "0", Episode().apply(Step(absent())))


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1), st.text()), max_size=5))
def test_an_episode_comes_back_as_it_went_in(tmp_path_factory, looks):
    episode = Episode()
    for x, y, words in looks:
        episode = episode.apply(Step(look(x, y), 0.5, words, words, True, {"raw": words}))
    record = replace(DONE, episode=episode.apply(Step(absent())), provenance={"threads": 2}, durations_ms=(1.5,))
    with Study(tmp_path_factory.mktemp("study") / "a #1?.db") as study:
        assert add_records(study, [record, record]) == 1
        assert list(read_records(study)) == [replace(record, id=1)]


def test_two_writers_of_one_episode_leave_one(study):
    trial = load_set("objects").trials[0]
    with Study(study.path) as other:
        first, second, crashed = (
            SearcherAttempt(each, RandomSearcher(), trial, "crop", 0) for each in (study, other, other)
        )
        for attempt in first, second, crashed:
            attempt.advance()
        assert study.query("SELECT outcome, count(*) FROM episodes JOIN steps ON episode_id = id") == [
            ("interrupted", 3)
        ]
        first.finish()
        assert second.finish().id is None
    [stored] = read_records(study)
    assert stored.episode == first.episode


def test_a_full_disk_is_named_and_loses_nothing(study):
    add_records(study, [DONE])
    study.query("PRAGMA max_page_count = 1")
    with pytest.raises(FovtuiError, match="disk is full"):
        add_records(study, (replace(DONE, rater=str(number)) for number in range(5000)))
    assert [record.rater for record in read_records(study)] == ["0"]


@pytest.mark.parametrize(
    ("sql", "cause"),
    [("PRAGMA user_version = 99", "Upgrade fovtui"), ("PRAGMA application_id = 0", "another program's database")],
)
def test_a_foreign_or_newer_database_is_refused_untouched(study, sql, cause):
    study.close()
    with sqlite3.connect(study.path) as db:
        db.execute(sql)
    db.close()
    before = study.path.read_bytes()
    with pytest.raises(InputError, match=cause):
        Study(study.path)
    assert study.path.read_bytes() == before


def test_a_damaged_file_or_something_else_is_named(study, quick_cli, tmp_path):
    add_records(study, (replace(DONE, rater=str(number)) for number in range(500)))
    study.close()
    study.path.write_bytes(study.path.read_bytes()[:20_000])
    assert "damaged" in quick_cli("report", code=2).err
    (tmp_path / "notes.txt").write_text("not a database, and longer than its header would be " * 5)
    assert "not a study" in quick_cli("participants", "--study", "notes.txt", code=2).err
    assert "missing or read-only" in quick_cli("run", "--model", "random", "--study", "no/such.db", code=1).err


@given(
    st.lists(
        st.builds(
            Identity,
            st.sampled_from("ab"),
            st.just("model"),
            st.dictionaries(st.sampled_from("xy"), st.text() | st.none()),
        )
    )
)
def test_different_searchers_never_share_a_label(identities):
    assert len(set(labels(identities).values())) == len({identity.key for identity in identities})


def test_browsing_pages_and_filters(study):
    add_records(study, (replace(DONE, rater=str(n), condition=("crop", "sharp")[n % 2]) for n in range(120)))
    pages = [read_records(study, order="newest", limit=100, offset=offset) for offset in (0, 100)]
    assert [record.id for page in pages for record in page] == list(range(120, 0, -1))
    assert count_episodes(study, Selection(conditions=["crop"], episode_ids=[1, 2, 3])) == 2
    assert count_episodes(study, Selection(trial_ids=[])) == 0
    counts = [
        count_episodes(study, Selection(words=words)) for words in ("CROP", "crop 4", "a.jpg absent", "%", "drop ';")
    ]
    assert counts == [60, 1, 120, 0, 120]
