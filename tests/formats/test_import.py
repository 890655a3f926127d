import copy
import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fovtui.errors import InputError
from fovtui.formats.exporter import tables, write
from fovtui.formats.outputs import Export
from fovtui.search.frame import Box, Point
from fovtui.study.read import read_answers
from fovtui.study.searchers import searcher_labels
from fovtui.study.store import Study
from fovtui.study.trials import scored_trials
from fovtui.study.write import add_records
from tests.support.exchange import fill, import_files, record, records, save, scanpath

RELEASED = {
    "image_id": "000000000001.jpg",
    "target_category": "cup",
    "condition": "TP",
    "agent": "x",
    "seed": 0,
    "fixations": [{"x": 0.5, "y": 0.5, "step": 0}, {"x": 0.1, "y": 0.2, "step": 1}],
    "stop_reason": "found",
}


def test_the_decision_follows_from_condition_and_correct(study, tmp_path):
    cases = [("present", 1), ("present", 0), ("absent", 1), ("absent", 0)]
    path = save(tmp_path / "lab.json", [scanpath(name=f"{c}{k}.jpg", condition=c, correct=k) for c, k in cases])
    assert import_files(study, [path]).added == 4
    stored = records(study)
    assert [each.episode.outcome for each in stored] == ["found", "absent", "absent", "found"]
    assert [each.trial.boxes for each in stored] == [(Box(100, 100, 200, 100),)] * 2 + [()] * 2
    first = stored[0]
    assert (first.searcher.name, first.searcher.kind, first.condition) == ("lab", "eye-tracker", "eye-tracker")
    assert (first.episode.fixations, first.episode.found) == (((840, 525), (150, 150)), None)
    assert (first.rater, first.durations_ms, first.response_ms) == ("1", (200, 300), 450)
    again = import_files(study, [path])
    assert (again.added, again.known, records(study)) == (0, 4, stored)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_reads_the_same_however_it_was_saved(study, tmp_path, encoding):
    import_files(study, [save(tmp_path / "lab.json", [scanpath(task="stop sign"), scanpath(name="é.jpg")])])
    retyped = [
        scanpath(task="Stop_Sign", subject=1.0, correct=True),
        scanpath(name="x/e\u0301.jpg", condition="Present"),
    ]
    (tmp_path / "lab.json").write_text(json.dumps(retyped, indent=2, ensure_ascii=False), encoding, newline="\r\n")
    assert import_files(study, [tmp_path / "lab.json"]).known == 2


def test_the_official_file_is_read_whole(quick_cli, shared, study):
    done = quick_cli("import", *sorted((shared / "data/coco-search18").glob("*.json")), "--as", "humans")
    assert "Added 3,261 episodes of humans" in done.err
    assert study.query("SELECT count(*) FROM trials") == [(329,)]


@pytest.mark.parametrize("together", [True, False])
def test_the_official_present_and_absent_files_make_one_group(study, tmp_path, together):
    present = save(tmp_path / "coco_search18_fixations_TP_train_split1.json", [scanpath()])
    absent = save(tmp_path / "coco_search18_fixations_TA_trainval.json", [scanpath(name="2.jpg", condition="absent")])
    for paths in [[present, absent]] if together else [[present], [absent]]:
        import_files(study, paths)
    assert list(searcher_labels(study).values()) == ["coco-search18" if together else present.stem]


def test_a_bad_record_is_named_and_nothing_is_imported(quick_cli, study, tmp_path):
    save(tmp_path / "good.json", [scanpath()])
    save(tmp_path / "bad.json", [scanpath(), scanpath(name="2.jpg", X=[840, "left"])])
    assert "bad.json, record 2 (2.jpg): X[1]" in quick_cli("import", "good.json", "bad.json", code=2).err
    assert study.query("SELECT count(*) FROM trials") == [(0,)]


@pytest.mark.parametrize("durations", [[200, 300], [200, 300, 100]])
def test_a_rescaled_copy_needs_its_frame_size(study, tmp_path, durations):
    path = save(tmp_path / "small.json", [scanpath(X=[256, 64], Y=[160, 32], T=durations, bbox=[32, 32, 64, 64])])
    with pytest.raises(InputError, match="⟨frame⟩ 512x320"):
        import_files(study, [path])
    import_files(study, [path], frame=(512, 320))
    [stored] = records(study)
    assert stored.episode.fixations == ((840, 525), (210, 105))
    assert (stored.trial.boxes, stored.durations_ms) == ((Box(105, 105, 210, 210),), (200, 300))
    with pytest.raises(InputError, match="start outside a 512×320 frame"):
        import_files(study, [save(tmp_path / "full.json", [scanpath()])], frame=(512, 320))


@pytest.mark.parametrize("change", [{"X": [840, 151]}, {"correct": 0}, {"bbox": [101, 100, 200, 100]}])
def test_a_contradiction_is_refused_until_the_user_chooses(study, tmp_path, change):
    import_files(study, [save(tmp_path / "lab.json", [scanpath()])])
    before, path = records(study), save(tmp_path / "lab.json", [scanpath(subject=2), scanpath(**change)])
    with pytest.raises(InputError, match=r"contradicts .* 1 episode .*1.jpg, cup, rater 1"):
        import_files(study, [path])
    assert records(study) == before
    result = import_files(study, [path], skip_conflicts=True)
    assert (result.added, result.known, records(study)[:1]) == (1, 0, before)
    assert "earlier were kept" in result.notes[0]
    assert import_files(study, [path], "other").added == 2


def test_released_results_are_a_models_and_take_their_boxes_from_people(study, tmp_path):
    results = tmp_path / "results"
    capped = RELEASED | {"seed": 1, "stop_reason": "max_fixations"}
    save(results / "raw/qwen/fov-gaussian-k16/scanpaths.jsonl", [RELEASED, capped])
    for folder in "fov-geisler_perry", "fov-geisler_perry-t0.6":
        save(results / f"raw/qwen/{folder}/scanpaths.jsonl", [RELEASED | {"image_id": 1}])
    asked = {"image_id": RELEASED["image_id"], "target": "cup", "condition": "TP", "answer": "no", "correct": False}
    save(results / "baselines/qwen/existence.jsonl", [asked])
    assert "no box" in import_files(study, [results]).notes[-1]
    assert not import_files(study, [save(tmp_path / "people.json", [scanpath(name=RELEASED["image_id"])])]).notes
    assert import_files(study, [results]).added == 0

    pointed, cap, main, sweep, person = records(study)
    assert (pointed.searcher.kind, pointed.condition, main.condition) == ("model", "gist-16", "geisler-perry")
    assert (pointed.episode.fixations, pointed.episode.found) == (((840, 525),), Point(168, 210))
    assert (cap.episode.outcome, len(cap.episode.fixations)) == ("cap", 2)
    assert sorted(searcher_labels(study).values()) == ["people", "qwen", "qwen (temperature=0.6)"]
    [answer] = read_answers(study)
    assert (answer.yes, answer.searcher) == (False, sweep.searcher.for_questions())
    assert {trial.boxes for trial in scored_trials(study).values() if trial.present} == {person.trial.boxes}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"name,X,Y", "not a kind of file"),
        (b'[{"name": "1.jpg"', "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b'{"fovtui": 2, "type": "episode"}', "Upgrade fovtui"),
        (b'{\n "images": []\n}', "⟨scenes⟩"),
        (json.dumps([scanpath()]).encode()[:-1], "not valid JSON"),
        (json.dumps([scanpath()]).encode() * 2, "not valid JSON"),
        (b'{"images": [], "annotations": []}', "⟨scenes⟩"),
        (json.dumps(RELEASED).encode(), "fov-<condition>"),
        (b"SQLite format 3\0" + bytes(5000), "not a study"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_named_for_what_they_are(study, tmp_path, content, message):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(InputError, match=message):
        import_files(study, [tmp_path / "file"])


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.sampled_from(["\ud800", 10**30]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=5,
)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    with Study(folder / "source.db") as source:
        fill(source)
        write(source, "jsonl", Export(folder / "own.jsonl"))
        write(source, "coco-search18", Export(folder / "own.json"))
    return folder, {
        "people.json": [scanpath()],
        "m/fov-crop/scanpaths.jsonl": [RELEASED],
        "own.json": json.loads((folder / "own.json").read_bytes())[:1],
        "own.jsonl": [*map(json.loads, (folder / "own.jsonl").read_bytes().splitlines())],
    }


@settings(max_examples=120)
@given(st.data())
def test_a_damaged_record_is_refused_or_leaves_a_study_that_exports(samples, data):
    folder, contents = samples
    name = data.draw(st.sampled_from(sorted(contents)))
    content = copy.deepcopy(contents[name])
    options = list(places(content))
    parent, key = options[data.draw(st.integers(0, len(options) - 1))]
    if data.draw(st.integers(0, 5)):
        parent[key] = data.draw(JSON)
    else:
        del parent[key]
    for old in folder.glob("fuzzed.db*"):
        old.unlink()
    with Study(folder / "fuzzed.db") as study:
        try:
            added = import_files(study, [save(folder / name, content)]).added
        except InputError:
            assert records(study) == []
            return
        written, _ = write(study, "jsonl", Export(folder / "again.jsonl"))
        assert written.episodes == len(tables(study, everything=True)["episodes"]) == added
        assert import_files(study, [folder / "again.jsonl"]).added == 0


def test_an_import_that_is_killed_leaves_all_or_nothing(study, tmp_path):
    add_records(study, [record()])
    before = records(study)
    path = save(tmp_path / "big.json", [scanpath(name=f"{n // 10}.jpg", subject=n % 10) for n in range(3000)])
    # It stops with every episode written and none committed. With a tiny cache, those pages are in the log by then.
    script = """if True:
        import sys, time
        from fovtui.formats import importer
        from fovtui.study import store
        def merge(stage, *options, whole=importer.merge):
            stage.study.query("PRAGMA cache_size = 5")
            whole(stage, *options)
            print(flush=True)
            time.sleep(60)
        importer.merge = merge
        importer.import_files(store.Study(sys.argv[1]), [sys.argv[2]])
    """
    with subprocess.Popen([sys.executable, "-c", script, study.path, path], stdout=subprocess.PIPE) as child:
        assert child.stdout.readline()
        child.kill()
    assert Path(f"{study.path}-wal").stat().st_size > 300_000
    assert (study.query("PRAGMA integrity_check"), records(study)) == ([("ok",)], before)
    assert import_files(study, [path]).added == 3000


def test_a_participant_can_play_while_files_are_read(study, tmp_path):
    paths = [save(tmp_path / f"{n}.json", [scanpath()]) for n in range(3)]
    study.query("PRAGMA busy_timeout = 0")

    def play(label, done, total):
        assert add_records(study, [record(rater=f"seed {done}")]) == 1

    assert import_files(study, paths, progress=play).added == 3
    assert [each.searcher.name for each in records(study)] == ["m", "m", "m", "0", "1", "2"]
    assert [len(each.episode.steps) for each in records(study)] == [2, 2, 2, 0, 0, 0]


@pytest.mark.parametrize("change", [{"T": [200, -1]}, {"RT": -450}])
def test_a_negative_duration_is_refused(study, tmp_path, change):
    with pytest.raises(InputError, match=r"record 1 .*T.*>= 0"):
        import_files(study, [save(tmp_path / "lab.json", [scanpath(**change)])])


def test_the_papers_folder_gives_one_group_of_people_and_names_what_it_leaves(study, tmp_path):
    data = tmp_path / "MODG"
    save(data / "data/subset/human_fixations/fixations_tp.json", [scanpath(name=RELEASED["image_id"])])
    save(data / "data/subset/human_fixations/fixations_ta.json", [scanpath(name="2.jpg", condition="absent")])
    save(data / "results/raw/qwen/fov-crop/scanpaths.jsonl", [RELEASED])
    save(data / "results/raw/qwen/fov-crop/other.jsonl", [{}])
    pointed = {"image_id": RELEASED["image_id"], "target": "cup", "x": 0.1, "y": 0.2, "hit": True}
    save(data / "results/baselines/qwen/localization.jsonl", [pointed, pointed | {"target": "tv", "x": None}])
    result = import_files(study, [data])
    assert (result.searchers, result.answers) == ({"coco-search18": 2, "qwen": 1}, 2)
    assert result.notes[0].endswith("results/raw/qwen/fov-crop/other.jsonl")
    assert [(each.question, each.point) for each in read_answers(study)] == [
        ("localization", (168, 210)),
        ("localization", None),
    ]
    assert import_files(study, [data]).answers == 0
