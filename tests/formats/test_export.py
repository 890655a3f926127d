import csv
import io
import json
import re
from dataclasses import replace

import pandas as pd
import pytest
from PIL import Image

import fovtui
from fovtui import report
from fovtui.errors import FovtuiError, InputError
from fovtui.formats.exporter import tables, write
from fovtui.formats.jsonl import Lines
from fovtui.formats.outputs import Export, check_output, output, write_csv
from fovtui.formats.registry import FORMATS, load
from fovtui.reporting.report import build_report
from fovtui.search.episode import Episode, Step, found
from fovtui.search.frame import Point
from fovtui.searchers.identity import Identity
from fovtui.stimuli.images import open_scene
from fovtui.stimuli.sets import load_set
from fovtui.stimuli.trial import Trial
from fovtui.study.contents import contents
from fovtui.study.filters import select
from fovtui.study.read import read_answers, read_records
from fovtui.study.records import Answer, Selection
from fovtui.study.searchers import searcher_labels
from fovtui.study.store import Study
from fovtui.study.write import add_answers, add_records, add_trials
from tests.support.exchange import CUP, fill, import_files, record, records, save, scanpath


@pytest.fixture(autouse=True)
def filled(study):
    fill(study)


@pytest.mark.parametrize("name", ["all.jsonl", "fovtui.db"])
def test_json_lines_and_study_files_carry_everything(quick_cli, study, tmp_path, name):
    if name.endswith("jsonl"):
        quick_cli("export", "--format", "jsonl", "-o", name)
    with Study(tmp_path / "copy.db") as copy:
        assert [import_files(copy, [tmp_path / name]).added for _ in range(2)] == [7, 0]
        without_paths = [replace(each, trial=replace(each.trial, source=None)) for each in records(study)]
        assert records(copy) == (without_paths if name.endswith("jsonl") else records(study))
        assert list(map(Lines().line, contents(copy))) == list(map(Lines().line, contents(study)))
        assert searcher_labels(copy) == searcher_labels(study)
        for name, table in tables(study, everything=True).items():
            assert tables(copy, everything=True)[name].equals(table)


def test_a_filtered_export_holds_only_what_belongs_to_its_episodes(quick_cli):
    lines = quick_cli("export", "--format", "jsonl", "--searcher", "m", "--condition", "Gist_16").out.splitlines()
    assert [json.loads(line)["type"] for line in lines] == ["episode"] * 4 + ["answer"] * 2


def test_coco_json_suits_evaluation_scripts_and_comes_back_as_what_it_was(quick_cli, study, tmp_path):
    assert "Left out 5 episodes" in quick_cli("export", "-o", "out.json").err
    person, model = exported = json.loads((tmp_path / "out.json").read_bytes())
    assert model | {"fovtui": None} == {
        **{"name": "a.png", "subject": 0, "task": "cup", "condition": "present", "bbox": [100, 100, 200, 110]},
        **{"X": [840, 420, 168], "Y": [525, 525, 210], "T": [500, 250, 0], "length": 3, "correct": 1, "RT": 750},
        **{"split": "valid", "searcher": "m", "viewing_condition": "gist-16", "fovtui": None},
    }
    assert isinstance(person["subject"], int)
    assert "/pictures" not in json.dumps(exported)
    assert import_files(study, [tmp_path / "out.json"]).added == 0
    with Study(tmp_path / "copy.db") as copy:
        import_files(copy, [tmp_path / "out.json"], "back")
        assert [(each.searcher.kind, each.condition) for each in records(copy)] == [
            ("pilot", "gist-16"),
            ("model", "gist-16"),
        ]
        assert records(copy)[1].episode.found == (168, 210)
        with pytest.raises(InputError, match="were changed"):
            import_files(copy, [save(tmp_path / "edited.json", [model | {"X": [840, 1, 168]}])])
        del model["fovtui"]
        with pytest.raises(InputError, match="not eye-tracker data"):
            import_files(copy, [save(tmp_path / "stripped.json", [model])])


def test_tables_hold_the_values_with_their_units(study, tmp_path):
    import_files(study, [save(tmp_path / "lab.json", [scanpath(X=[840, 70, 69.9], Y=[525, 150, 150])])])
    made = tables(study, everything=True)
    episodes, fixations = made["episodes"], made["fixations"]
    assert episodes["in_measures"].tolist() == [False, True, True, False, False, True, False, True]
    assert episodes["correct"].tolist() == [True, True, True, pd.NA, pd.NA, pd.NA, True, True]
    assert episodes.loc[1, ["rater", "found_x_px", "response_ms", "scene_width_px"]].tolist() == ["p2", 168, 750, 1200]
    person = fixations[fixations["episode_id"] == 2]
    assert person[["fixation", "x_px", "duration_ms"]].to_numpy().tolist() == [[0, 840, 500], [1, 420, 250]]
    assert person[["first_key_ms", "aiming_ms", "input"]].iloc[0].tolist() == [310.5, 120, "keyboard"]
    assert person["saccade_deg"].fillna(-1).tolist() == [-1, 14]
    tracked = fixations[fixations["searcher"] == "lab"]
    assert tracked["on_target"].tolist() == [False, True, False]
    assert tracked["duration_ms"].fillna(-1).tolist() == [200, 300, -1]
    assert made["trials"].loc[0, ["image", "box_width_px", "n_boxes"]].tolist() == ["a.png", 200, 1]
    assert [len(table) for table in tables(study, ["lab"], ["eye-tracker"]).values()] == [1, 3, 1, 0]
    for name, empty in tables(study, ["lab"], ["gist-16"]).items():
        assert (len(empty), list(empty)) == (0, list(made[name]))


def test_csv_files_hold_the_same_tables_with_formulas_made_text(quick_cli, study, tmp_path):
    quick_cli("export", "--format", "csv", "-o", "out", "--all")
    for name, table in tables(study, everything=True).items():
        assert pd.read_csv(tmp_path / "out" / f"{name}.csv").shape == table.shape
    rows = list(csv.DictReader(io.StringIO((tmp_path / "out" / "episodes.csv").read_text(encoding="utf-8"))))
    assert (rows[3]["reason"], rows[5]["target"]) == ("'-no directive", '\'=cmd|"{x}"')


def test_only_text_is_escaped():
    file = io.StringIO()
    write_csv(pd.DataFrame({"=a": ["\t+1", -2, None, "\x1b[2J"], "b": pd.Categorical(["@x"] * 4), "c": -1.5}), file)
    assert file.getvalue().splitlines() == [
        "'=a,b,c",
        "' +1,'@x,-1.5",
        "-2,'@x,-1.5",
        ",'@x,-1.5",
        "\ufffd[2J,'@x,-1.5",
    ]


def test_filters_name_what_the_study_has(study):
    for filters, message in [
        ({"searchers": ["mm"]}, "m; pilot"),
        ({"trial": "z"}, "a.png:cup"),
        ({"episodes": [99]}, "99"),
    ]:
        with pytest.raises(InputError, match=message):
            select(study, **filters)
    assert select(study, trial="a") == select(study, trial="a.png:Cup") != select(study, trial="b.png")


def test_no_export_overwrites_a_study_or_a_set(quick_cli, study, tmp_path):
    (tmp_path / "out").mkdir()
    Study(tmp_path / "out" / "trials.csv").close()
    (tmp_path / "linked.csv").hardlink_to(study.path)
    for name in "fovtui.db", "fovtui.db-wal", "fovtui.db-journal", "out/../fovtui.db-shm", "linked.csv":
        with pytest.raises(InputError, match="never overwritten"):
            check_output(tmp_path / name)
    assert "never overwritten" in quick_cli("export", "-o", "out", code=2).err
    (tmp_path / "out" / "trials.csv").write_bytes(b"image,target,present")
    assert "would be lost" in quick_cli("export", "-o", "out", code=2).err
    assert not (tmp_path / "out" / "episodes.csv").exists()


def test_a_failed_export_leaves_the_old_file(tmp_path):
    path = save(tmp_path / "out" / "old.json", "old")
    with pytest.raises(KeyboardInterrupt), output(path) as draft:
        draft.write_bytes(b"half")
        raise KeyboardInterrupt
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], b'"old"')


def test_pictures_need_one_episode_or_one_trial(quick_cli, tmp_path):
    with Study(tmp_path / "drawn.db") as drawn:
        first, second, *_ = load_set("objects").trials
        add_records(drawn, [record(trial=first), record(trial=first, rater="1"), record(trial=second)])
    assert "--episode 1" in quick_cli("export", "--study", drawn.path, "--format", "gif", code=2).err
    assert "--trial" in quick_cli("export", "--study", drawn.path, "--format", "png", code=2).err
    for name, *choice in ("a.gif", "--episode", 3), ("a.png", "--trial", first.image):
        quick_cli("export", "--study", drawn.path, "-o", name, *choice)
        with Image.open(tmp_path / name) as picture:
            assert picture.format == name[2:].upper()


def test_an_unknown_ending_is_refused(quick_cli, tmp_path):
    assert "--format" in quick_cli("export", "-o", "x.xlsx", code=2).err
    assert not (tmp_path / "x.xlsx").exists()


def test_an_option_of_another_format_is_named(quick_cli):
    said = quick_cli(
        "export", "--format", "coco-search18", "--all", "--table", "steps", "--found-fixation", "never"
    ).err
    assert re.findall(r"(\S+) is for csv, and was not used", said) == ["--table", "--all"]
    assert "--found-fixation" not in said


def test_every_format_declares_functions_that_exist():
    for each in FORMATS:
        assert bool(each.reader) == bool(each.recognises)
        assert [callable(load(name)) for name in (each.reader, each.writer) if name] in ([True], [True, True])


def test_report_and_export_agree_on_a_scanpath_that_borrows_its_box(study, tmp_path):
    """`a.png` has a box in the study. The two scanpaths come without one, and only the first lands on it."""
    paths = [scanpath(name="a.png", bbox=None), scanpath(name="a.png", bbox=None, subject=2, X=[840, 1500])]
    assert not [note for note in import_files(study, [save(tmp_path / "lab.json", paths)]).notes if "no box" in note]
    made = tables(study, ["lab"])
    assert made["fixations"]["on_target"].tolist() == [False, True, False, False]
    assert made["trials"]["boxes_px"].tolist() == ["[[100.0, 100.0, 200.0, 110.0]]"]
    group = report(study.path).groups.set_index("searcher").loc["lab"]
    assert group["tfp_1"] == made["fixations"].query("fixation == 1")["on_target"].mean() == 0.5

    write(study, "coco-search18", Export(tmp_path / "out.json", select(study, ["lab"])))
    assert [each["bbox"] for each in json.loads((tmp_path / "out.json").read_bytes())] == [[100, 100, 200, 110]] * 2
    assert import_files(study, [tmp_path / "out.json"]).known == 2


def test_tables_hold_what_the_report_measures_unless_all_is_asked_for(quick_cli, study):
    done = quick_cli("export")
    assert "Left out 4 episodes" in done.err
    assert pd.read_csv(io.StringIO(done.out))["in_measures"].tolist() == [True] * 3
    assert len(fovtui.tables(study.path)["episodes"]) == 3
    assert len(fovtui.tables(study.path, all=True)["episodes"]) == 7


def test_right_needs_the_place_and_correct_does_not(study):
    corner = Episode().apply(Step(found(0.99, 0.99)))
    add_records(study, [record(rater="corner", episode=corner), record(rater="no", episode=Episode(outcome="absent"))])
    episodes = tables(study, ["m"])["episodes"]
    assert episodes["correct"].tolist() == [True, pd.NA, True, False]
    assert episodes["right"].tolist() == [True, pd.NA, False, False]


def test_steps_sum_tokens_and_times_over_replies(study):
    replies = [{"prompt_tokens": n, "reply_tokens": 7, "seconds": {"generate": 0.25}} for n in (100, 120)]
    episode = Episode().apply(Step(found(0.1, 0.2), 1.5, "why", "FOUND", True, {"replies": replies}))
    add_records(study, [record(rater="9", episode=episode)])
    steps = tables(study, ["m"])["steps"]
    columns = ["directive", "x_px", "time_ms", "n_replies", "prompt_tokens", "reply_tokens", "generate_ms", "reasoning"]
    assert steps[columns].iloc[-1].tolist() == ["FOUND", 168, 1500, 2, 220, 14, 500, "why"]
    assert steps["prompt_tokens"].isna().tolist() == [True] * 4 + [False]


def test_no_export_holds_a_path_or_an_address_and_groups_stay_what_they_are(study, tmp_path):
    study.set_note("local:design", {"text": "secret"})
    prompt = {"prompt": "Look. /no_think"}
    failed = Episode().end("failed", "no directive")
    for folder in "ab":
        served = Identity(f"/home/secret/{folder}/m.gguf", "model", prompt)
        where = {"provenance": {"server": "secret"}}
        add_records(study, [record(served, **where), record(served, "1", episode=failed, **where)])
        add_answers(study, [Answer(served.for_questions(), CUP, "existence", True)])
    (tmp_path / "out").mkdir()
    for form, name in ("jsonl", "all.jsonl"), ("coco-search18", "all.json"), ("csv", "tables"):
        write(study, form, Export(tmp_path / "out" / name, everything=True))
    for file in (tmp_path / "out").rglob("*.*"):
        assert not re.search("secret|/pictures", file.read_text(encoding="utf-8")), file
    exported = tmp_path / "out" / "all.jsonl"
    assert "/no_think" in exported.read_text(encoding="utf-8")
    again = import_files(study, [exported, tmp_path / "out" / "all.json"])
    assert (again.added, again.answers) == (0, 0)
    with Study(tmp_path / "copy.db") as copy:
        assert import_files(copy, [exported]).added == 11
        *_, one, _, other, _ = records(copy)
        asked = [answer.searcher for answer in read_answers(copy)]
        assert asked[-2:] == [one.searcher.for_questions(), other.searcher.for_questions()]
        assert one.searcher != other.searcher
        assert import_files(copy, [study.path]).added == 0


def test_labels_and_levels_are_exported_as_they_were_typed(study, quick_cli):
    levels = ["soa:1000", "soa:2000", "/ba/", "10.0.0.1", "~/x"]
    who = Identity("odd", "program", {"list": "/words/a"})
    add_records(study, [record(who, str(seed), factors={"level": level}) for seed, level in enumerate(levels)])
    quick_cli("groups", "rename", "odd", "lab:2024")
    episodes = tables(study, ["LAB:2024"])["episodes"]
    assert episodes["level"].tolist() == levels and set(episodes["searcher"]) == {"lab:2024"}
    for form in "jsonl", "coco-search18":
        exported = quick_cli("export", "--format", form).out
        assert all(f'"{text}"' in exported for text in [*levels, "lab:2024", "/words/a"])
    assert "lab:2024" in quick_cli("report").out


def test_an_export_chooses_its_episodes_as_the_report_does(quick_cli):
    quick_cli("run", "--model", "random", "--limit", 2, "--seeds", 1, "-c", "gist-4", "-c", "crop-5", "--study", "a.db")
    for words in ["--condition", "all"], ["--condition", "Gist_4,crop5"], ["--searcher", "RANDOM"]:
        groups = json.loads(quick_cli("report", "--format", "json", "--study", "a.db", *words).out)["groups"]
        rows = quick_cli("export", "--study", "a.db", *words).out.splitlines()[1:]
        assert len(rows) == sum(group["n_present"] + group["n_absent"] for group in groups) == 4


def test_a_found_far_off_a_borrowed_box_is_wrong_everywhere(tmp_path):
    boxless = Trial(CUP.image, CUP.target, True)
    far, near = (Episode(outcome="found", found=point) for point in (Point(1500, 900), CUP.boxes[0].center))
    with Study(tmp_path / "borrowing.db") as study:
        add_trials(study, [CUP])
        add_records(
            study, [record(rater=str(seed), trial=boxless, episode=each) for seed, each in enumerate([far, near])]
        )
        assert [each.judgement for each in read_records(study)] == ["wrong place", "right"]
        assert [each.rater for each in read_records(study, Selection(words="wrong place"))] == ["0"]
        assert [each.rater for each in read_records(study, order="worst")] == ["0", "1"]
        assert tables(study)["episodes"]["right"].tolist() == [False, True]
        assert build_report(study).tables["episode_measures"]["right"].tolist() == [False, True]


def test_a_picture_that_is_missing_is_an_error_until_a_set_gives_it(quick_cli, tmp_path):
    trial = load_set("objects").trials[0]
    with Study(tmp_path / "bare.db") as bare:
        add_records(bare, [record(trial=replace(trial, source=None))])
        for form in "gif", "png":
            with pytest.raises(FovtuiError, match="without its picture"):
                write(bare, form, Export(tmp_path / f"a.{form}"))
    assert not list(tmp_path.glob("a.*"))
    quick_cli("export", "--study", bare.path, "-o", "a.png", "--scenes", "objects")
    with Image.open(tmp_path / "a.png") as picture:
        assert picture.getpixel((2, 2)) == open_scene(trial).frame.getpixel((2, 2))


def test_a_folder_of_tables_is_replaced_whole_or_not_at_all(study, tmp_path, monkeypatch):
    write(study, "csv", Export(tmp_path / "out"))
    before = {file: file.read_bytes() for file in (tmp_path / "out").iterdir()}

    def until_the_disk_is_full(frame, file):
        if "reasoning" in frame:
            raise OSError("full")
        write_csv(frame, file)

    monkeypatch.setattr("fovtui.formats.csv.write_csv", until_the_disk_is_full)
    with pytest.raises(OSError, match="full"):
        write(study, "csv", Export(tmp_path / "out", everything=True))
    assert {file: file.read_bytes() for file in (tmp_path / "out").iterdir()} == before
