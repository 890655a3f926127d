import json
from dataclasses import replace

import pytest

from fovtui.errors import InputError
from fovtui.formats.exporter import tables, write
from fovtui.formats.outputs import Export
from fovtui.search.episode import Episode
from fovtui.search.frame import Box
from fovtui.study.participants import read_participants
from fovtui.study.records import Answer
from fovtui.study.resume import shard_gaps
from fovtui.study.searchers import searcher_labels
from fovtui.study.store import Study
from fovtui.study.write import add_answers, add_records
from tests.support.exchange import CUP, DESIGN, MODEL, PILOT, import_files, join, record, records, save, scanpath


@pytest.fixture
def other(tmp_path):
    with Study(tmp_path / "other.db") as opened:
        yield opened


def test_missing_and_unfinished_shards_are_reported(study, tmp_path):
    def shard(index, complete=True):
        with Study(tmp_path / f"{index}-{complete}.db") as part:
            part.set_note(f"shard:d:{index}", {"design": "d", "index": index, "count": 5, "complete": complete})
            add_records(part, [record(rater=str(index))])
        return part.path

    assert import_files(study, [shard(1), shard(3, complete=False)]).notes == [
        "Shards 2, 4–5 of 5 are missing. Import them for the whole design.",
        "Shard 3 of 5 is unfinished. Resume and import it for the whole design.",
    ]
    for index in range(2, 6):
        shard(index)
    assert import_files(study, [tmp_path]).added == 3
    import_files(study, [shard(3, complete=False)])
    assert [*map(" ".join, shard_gaps(study))] == []


def test_a_finished_episode_replaces_an_interrupted_one_and_never_the_reverse(study, other, tmp_path):
    add_records(study, [record(episode=Episode()), record(rater="1")])
    add_records(other, [record(), record(rater="1", episode=Episode(), started="later")])
    assert import_files(study, [other.path]).added == 1
    assert [(each.rater, each.episode.outcome) for each in records(study)] == [("1", "found"), ("0", "found")]


def test_two_people_with_one_id_are_never_merged(study, other):
    join(study, "P1", "monday")
    join(other, "p1", "tuesday", excluded=True)
    with pytest.raises(InputError, match=r"different people: P1. Pass ⟨prefix⟩"):
        import_files(study, [other.path], skip_conflicts=True)
    assert [import_files(study, [other.path], prefix="lab2").added for _ in range(2)] == [1, 0]
    assert [(each.id, each.excluded) for each in read_participants(study)] == [("lab2-p1", True), ("P1", False)]
    assert [(each.searcher, each.rater) for each in records(study)] == [(PILOT, "P1"), (PILOT, "lab2-p1")]


def test_a_later_copy_of_the_same_person_adds_what_is_new(study, other):
    join(other, "p1", "monday")
    import_files(study, [other.path])
    add_records(other, [record(PILOT, "p1", started="tuesday", condition="crop")])
    other.query("UPDATE participants SET excluded = 1")
    result = import_files(study, [other.path])
    assert (result.added, result.known, read_participants(study)[0].excluded) == (1, 1, True)
    assert "Now excluded" in result.notes[0]


def test_pilots_that_differ_only_in_the_scenes_width_are_pooled_with_a_note(study, other):
    join(study, "p1", "monday", design=DESIGN | {"scene_width": 900})
    join(other, "p2", "tuesday", design=DESIGN | {"scene_width": 1200})
    assert "at another size" in import_files(study, [other.path]).notes[0]
    assert [each.rater for each in records(study)] == ["p1", "p2"]


def test_pilots_of_different_designs_are_never_pooled(study, other):
    join(study, "p1", "monday")
    join(other, "p1", "tuesday", design=DESIGN | {"conditions": ["crop"]})
    with pytest.raises(InputError, match="another design"):
        import_files(study, [other.path])
    assert [import_files(study, [other.path], "lab2").added for _ in range(2)] == [1, 0]
    assert sorted(searcher_labels(study).values()) == ["lab2", "pilot"]
    assert [(each.searcher.kind, each.rater) for each in records(study)] == [("pilot", "p1"), ("pilot", "lab2-p1")]
    assert study.note("pilot") == DESIGN


def test_a_models_other_run_can_be_kept_under_a_name(study, other):
    add_records(study, [record()])
    add_records(other, [record(x=0.9)])
    with pytest.raises(InputError, match="contradicts"):
        import_files(study, [other.path])
    import_files(study, [other.path], "on-gpu")
    assert sorted(searcher_labels(study).values()) == ["m", "on-gpu"]


def test_a_study_is_not_imported_into_itself(study):
    with pytest.raises(InputError, match="the study being imported into"):
        import_files(study, [study.path])


def test_merged_shards_and_an_export_of_them_give_the_report_of_the_whole(quick_cli):
    design = "run", "--model", "random", "--limit", 8, "--seeds", 2, "--condition", "crop"
    quick_cli(*design, "--study", "whole.db")
    for index in 1, 2:
        quick_cli(*design, "--shard", f"{index}/2", "--study", f"{index}.db")
    assert "Shard 1 of 2 is missing" in quick_cli("import", "2.db").err
    assert "missing" not in quick_cli("import", "1.db").err
    quick_cli("export", "-o", "all.jsonl")
    quick_cli("import", "all.jsonl", "--study", "copy.db")
    whole, *others = (
        json.loads(quick_cli("report", "--format", "json", "--study", name).out)["groups"]
        for name in ("whole.db", "fovtui.db", "copy.db")
    )
    assert whole[0]["n_present"] == 8
    assert others == [whole, whole]


@pytest.mark.parametrize(
    "damage", ["UPDATE steps SET detail = '{'", "UPDATE episodes SET fixations = x'01'", "DROP TABLE answers"]
)
def test_a_damaged_study_is_named(study, other, damage):
    add_records(other, [record()])
    other.query(damage)
    with pytest.raises(InputError, match=r"other\.db is damaged"):
        import_files(study, [other.path])
    assert records(study) == []


def test_an_imported_id_takes_the_study_s_spelling_so_that_erasing_finds_it(study, other):
    study.query("INSERT INTO participants VALUES ('P1', NULL, NULL, 0, NULL)")
    join(other, "p1", "monday")
    import_files(study, [other.path])
    assert [each.rater for each in records(study)] == ["P1"]


def test_corrected_boxes_give_one_result_whatever_the_order_of_the_files(tmp_path):
    corrected = replace(CUP, boxes=(Box(900, 500, 50, 50),))
    for rater, trial in enumerate([CUP, corrected]):
        with Study(tmp_path / f"{rater}.db") as part:
            add_records(part, [record(rater=str(rater), trial=trial)])
    for order in "01", "10":
        paths = [tmp_path / f"{number}.db" for number in order]
        with Study(tmp_path / f"both-{order}.db") as both:
            with pytest.raises(InputError, match=r"1 trial \(first: a.png, cup\). Pass ⟨scenes⟩"):
                import_files(both, paths)
            import_files(both, paths[:1])
            with pytest.raises(InputError, match="1 trial"):
                import_files(both, paths[1:])
            import_files(both, paths[1:], scenes=[corrected])
            assert [each.trial for each in records(both)] == [corrected] * 2


def test_a_borrowed_box_does_not_depend_on_the_order_of_imports(tmp_path):
    boxes = {"a": [1, 1, 9, 9], "b": [500, 500, 9, 9], "c": None}
    borrowed = set()
    for order in "acb", "bca", "cab":
        with Study(tmp_path / f"{order}.db") as study:
            for name in order:
                import_files(study, [save(tmp_path / f"{name}.json", [scanpath(bbox=boxes[name])])])
            borrowed.add(tables(study, ["c"])["trials"].loc[0, "boxes_px"])
    assert len(borrowed) == 1


def test_a_finished_practice_trial_replaces_its_earlier_copy(study, other):
    add_records(study, [record(episode=Episode(), role="practice")])
    add_records(other, [record(role="practice")])
    assert [import_files(study, [other.path]).added for _ in range(2)] == [1, 0]
    assert records(study) == records(other)


@pytest.mark.parametrize("name", ["other.db", "other.jsonl"])
def test_labels_factors_numbers_reasons_and_hidden_groups_travel(study, other, tmp_path, name):
    join(other, "p1", "monday", excluded=True)
    trial = replace(CUP, image="c.png", source=None, factors={"set_size": 8, "kind": "feature"})
    add_records(other, [record(trial=trial, factors={"block": "a"}, number=7)])
    add_answers(other, [Answer(MODEL.for_questions(), trial, "existence", True)])
    other.query("UPDATE participants SET reason = 'asleep'")
    other.query("UPDATE searchers SET label = 'careful', hidden = 1 WHERE label = 'm'")
    write(other, "jsonl", Export(tmp_path / "other.jsonl"))
    result = import_files(study, [tmp_path / name])
    assert (result.added, result.answers) == (2, 1)
    assert result.notes == ["careful is hidden, as it was where it came from."]
    assert tables(study)["episodes"].empty
    made = tables(study, everything=True)
    person, model = made["episodes"].to_dict("records")
    assert (person["exclusion_reason"], person["hidden"]) == ("asleep", False)
    wanted = {"searcher": "careful", "trial_number": 7, "set_size": 8, "factor_kind": "feature", "block": "a"}
    assert model.items() >= (wanted | {"hidden": True, "in_measures": False}).items()
    assert made["fixations"].iloc[-1].to_dict().items() >= wanted.items()
    assert made["trials"]["set_size"].dropna().tolist() == [8]
