"""Nothing is lost, and nothing is kept against the user's will, whatever happens in other terminals."""

import shutil
import threading

import pytest
from PIL import Image

import fovtui
from fovtui.errors import Cancelled, FovtuiError
from fovtui.formats import importer
from fovtui.protocols.design import Design
from fovtui.protocols.run.loop import Run
from fovtui.protocols.run.tasks import RunListener
from fovtui.searchers.identity import Identity
from fovtui.study import groups
from fovtui.study.filters import count_episodes
from fovtui.study.participants import erase, read_participants
from fovtui.study.read import read_raters
from fovtui.study.resume import shard_gaps
from fovtui.study.store import Study
from fovtui.study.write import add_records
from tests.support.exchange import fill, import_files, join, record, records, save, scanpath


def labels(study):
    return [group.label for group in groups.list_groups(study)]


@pytest.mark.parametrize("successor", ["ideal", "random"])
@pytest.mark.parametrize(
    "change", [groups.remove, lambda *at: groups.rename(*at, "x"), lambda *at: groups.set_hidden(*at, True)]
)
def test_a_group_that_was_removed_elsewhere_is_never_taken_for_its_successor(study, change, successor):
    add_records(study, [record(Identity("random", "program"))])
    [seen] = groups.list_groups(study)
    groups.remove(study, seen)
    add_records(study, [record(Identity(successor, "program"))])
    before = groups.list_groups(study)
    with pytest.raises(FovtuiError, match="random was already removed"):
        change(study, seen)
    assert groups.list_groups(study) == before


def test_a_group_that_has_grown_since_it_was_shown_is_not_removed(study):
    add_records(study, [record()])
    [seen] = groups.list_groups(study)
    add_records(study, [record(rater="1")])
    with pytest.raises(FovtuiError, match="has grown from 1 to 2 episodes"):
        groups.remove(study, seen)
    assert count_episodes(study) == 2


@pytest.mark.parametrize("victim", ["center", "random"])
def test_a_run_stops_when_one_of_its_groups_is_removed(study, victim):
    class Meddler(RunListener):
        def stepping(self, attempt):
            with Study(study.path) as other:
                listed = {group.label: group for group in groups.list_groups(other)}
                if "random" in listed and victim in listed:
                    groups.remove(other, listed[victim])

    options = {"limit": 4, "seeds": 1, "condition": ["sharp"], "shard": "1/2"}
    with Run(Design(options, [{"model": "center"}, {"model": "random"}])) as run:
        run.find_models()
        with pytest.raises(FovtuiError, match=f"{victim} was removed from the study, so the run stopped"):
            run.start(study, Meddler())
    assert victim not in labels(study)
    assert "Shard 1 of 2 is unfinished." in dict(shard_gaps(study))


@pytest.mark.parametrize(
    ("copy", "options"),
    [
        ("old.db", []),
        ("old.db", ["--prefix", "B"]),
        ("old.db", ["--as", "x"]),
        ("old.jsonl", []),
        ("old.json", []),
        ("old/fixations.csv", []),
        ("old/fixations.csv", ["--prefix", "B"]),
    ],
)
def test_an_erased_participant_does_not_come_back(study, quick_cli, tmp_path, copy, options):
    fill(study)
    shutil.copyfile(study.path, "old.db")
    quick_cli("export", "-o", "old.jsonl")
    quick_cli("export", "--format", "coco-search18", "-o", "old.json")
    quick_cli("export", "--format", "csv", "-o", "old")
    erase(study, "P2")
    said = quick_cli("import", copy, *options).err
    assert f"p2 in {copy}: that participant was erased." in said
    assert b"p2" not in study.path.read_bytes()


def test_an_erasure_travels_and_spares_a_newcomer_with_the_same_id(study, tmp_path):
    fill(study)
    old = shutil.copyfile(study.path, tmp_path / "old.db")
    erase(study, "p2")
    join(study, "p2", "2027-02-02T10:00:00.000+00:00")
    with Study(tmp_path / "merged.db") as merged:
        import_files(merged, [old, study.path])
        assert [each.started[:10] for each in records(merged) if each.rater == "p2"] == ["2027-02-02"]
    other = tmp_path / "other.db"
    with Study(other) as erasing:
        import_files(erasing, [old])
        erase(erasing, "p1")
    assert any(note.startswith("p1 was erased from another copy") for note in import_files(study, [other]).notes)
    assert "p1" in read_raters(study) and len(read_participants(study)) == 2


def test_the_file_alone_holds_every_finished_episode_while_the_study_is_open(study, tmp_path):
    def copied():
        with Study(shutil.copyfile(study.path, tmp_path / "copy.db")) as copy:
            return count_episodes(copy)

    assert fovtui.run(lambda turn: fovtui.absent(), "f", study.path, limit=4, seeds=1, conditions=["sharp"]) == 4
    assert copied() == 4
    with study.transaction(write=False), Study(study.path) as other:  # a report that is under way
        count_episodes(study)
        add_records(other, [record()])
    assert copied() == 5


@pytest.mark.parametrize("stage", ["Stage.add", "merge"])
def test_an_import_that_is_stopped_adds_nothing(study, tmp_path, monkeypatch, stage):
    cancel, real = threading.Event(), importer.merge if stage == "merge" else importer.Stage.add
    monkeypatch.setattr(f"fovtui.formats.importer.{stage}", lambda *given: cancel.set() or real(*given))
    with pytest.raises(Cancelled):
        importer.import_files(study, [save(tmp_path / "people.json", [scanpath()])], cancel=cancel)
    assert count_episodes(study) == 0


@pytest.mark.filterwarnings("ignore:These scenes change")
def test_ideal_searches_again_where_a_box_was_corrected(quick_cli, tmp_path):
    def listed(x):
        rows = f"image,target,present,x,y,width,height\na.png,cup,1,{x},100,90,90\nb.png,cup,1,700,700,90,90\n"
        (tmp_path / "set.csv").write_text(rows, encoding="utf-8")

    def ideal(study="fovtui.db", **options):
        return fovtui.report(study, **options).groups.loc[0, ["accuracy", "n_present"]].tolist()

    for name in "ab":
        Image.new("RGB", (1680, 1050), f"#{name * 3}").save(tmp_path / f"{name}.png")
    run = ["run", "--model", "ideal", "--scenes", "set.csv", "--seeds", 2, "-c", "sharp"]
    listed(100)
    quick_cli(*run)
    shutil.copyfile("fovtui.db", "old.db")
    listed(1400)
    assert ideal(scenes="set.csv") == [1, 2]
    assert "2 episodes to run" in quick_cli(*run, "--dry-run").out
    assert "makes 2 episodes again" in quick_cli(*run).err
    assert ideal() == [1, 4]
    quick_cli("import", "old.db", "--scenes", "set.csv", "--study", "new.db")
    assert ideal("new.db") == [1, 2]
