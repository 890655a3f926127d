import json
import shutil

import pytest
from PIL import Image, PngImagePlugin

from fovtui.errors import FovtuiError
from fovtui.formats.exporter import write
from fovtui.formats.outputs import Export
from fovtui.protocols.pilot.design import fix_design
from fovtui.protocols.pilot.session import join
from fovtui.stimuli.images import checksum, find_picture, open_scene
from fovtui.stimuli.sets import load_set
from fovtui.study.participants import enrol, note_sighting, seen_pictures
from fovtui.study.store import Study
from fovtui.study.trials import as_stored, read_trials
from fovtui.study.write import add_records, add_trials
from tests.support.exchange import import_files, record, records


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "set"
    folder.mkdir()
    for name in "a.jpg", "b.png":
        Image.effect_noise((80, 50), 50).save(folder / name)
    sheet = "image,target,present,x,y,w,h\na.jpg,cup,yes,5,5,9,9\nb.png,cup,no"
    (folder / "trials.csv").write_text(sheet, encoding="utf-8")
    return folder


def tag(folder):
    jpeg = (folder / "a.jpg").read_bytes()
    (folder / "a.jpg").write_bytes(jpeg[:2] + b"\xff\xfe\x00\x06mine" + jpeg[2:])
    text = PngImagePlugin.PngInfo()
    text.add_text("Author", "me")
    with Image.open(folder / "b.png") as image:
        image.copy().save(folder / "b.png", pnginfo=text, compress_level=1)


def test_a_new_tag_doubles_nothing_and_an_edit_is_a_new_trial(quick_cli, folder):
    def run():
        quick_cli("run", "--model", "random", "--scenes", folder, "--seeds", 1, "-c", "sharp")
        with Study("fovtui.db") as study:
            return list(read_trials(study).values()), study.query("SELECT count(*) FROM episodes")[0][0]

    before = run()
    assert {trial.picture for trial in before[0]} == {checksum(folder / name) for name in ("a.jpg", "b.png")}
    tag(folder)
    assert all(open_scene(trial) for trial in before[0])
    assert run() == before
    report = json.loads(quick_cli("report", "--scenes", folder, "--format", "json").out)
    assert [(group["n_present"], group["n_absent"]) for group in report["groups"]] == [(1, 1)]
    with Image.open(folder / "b.png") as image:
        image.putpixel((0, 0), (image.getpixel((0, 0)) + 1) % 256)
        image.copy().save(folder / "b.png")
    assert run()[1] == 3


def test_a_tag_that_turns_the_picture_makes_it_another(study, folder):
    [stored] = as_stored(study, load_set(str(folder / "b.png"), "cup").trials)
    add_trials(study, [stored])
    exif = Image.Exif()
    exif[274] = 3
    with Image.open(folder / "b.png") as image:
        image.copy().save(folder / "b.png", exif=exif)
    assert as_stored(study, load_set(str(folder / "b.png"), "cup").trials)[0].key != stored.key
    with pytest.raises(FovtuiError, match="has changed"):
        open_scene(stored)


def test_trials_stored_without_digests_keep_their_keys(study, folder, tmp_path):
    old = load_set(str(folder)).trials
    add_trials(study, old)
    copy = shutil.copytree(folder, tmp_path / "copy")
    tag(copy)
    for place in folder, copy:
        matched = as_stored(study, load_set(str(place)).trials)
        assert [trial.key for trial in matched] == [trial.key for trial in old]
    shutil.rmtree(folder)
    assert all(open_scene(find_picture(trial, matched)) for trial in old)


def test_a_pilot_goes_on_after_its_pictures_are_tagged(study, folder):
    design = fix_design(study, {"scenes": load_set(str(folder))}, "half-cells")
    tag(folder)
    assert fix_design(study, {}, "half-cells").present == design.present
    assert fix_design(study, {"scenes": load_set(str(folder))}, "half-cells").present == design.present
    assert len(read_trials(study)) == 2


def test_a_pilot_names_the_picture_that_was_edited(study, folder):
    join(study, fix_design(study, {"scenes": load_set(str(folder))}, "half-cells"), "P1")
    Image.new("L", (80, 50)).save(folder / "b.png")
    with pytest.raises(FovtuiError, match=r"lack 1 of its trials.*b\.png:cup"):
        fix_design(study, {"scenes": load_set(str(folder))}, "half-cells")


def test_a_pilot_without_digests_gets_them_in_its_next_session(study, folder):
    design = fix_design(study, {"scenes": load_set(str(folder))}, "half-cells")
    study.query("UPDATE trials SET pixels = NULL")
    fix_design(study, {}, "half-cells")
    tag(folder)
    assert fix_design(study, {}, "half-cells").present == design.present


@pytest.mark.parametrize(("file", "with_scenes"), [("other.db", False), ("other.jsonl", False), ("other.db", True)])
def test_studies_of_differently_tagged_copies_merge_as_one(study, folder, tmp_path, file, with_scenes):
    copy = shutil.copytree(folder, tmp_path / "copy" / folder.name)
    tag(copy)
    with Study(tmp_path / "other.db") as other:
        for each, place, rater in (study, folder, "0"), (other, copy, "1"):
            fix_design(each, {"scenes": load_set(str(place))}, "half-cells")
            add_records(each, [record(rater=rater, trial=trial) for trial in read_trials(each).values()])
        note_sighting(other, enrol(other, "ana"), checksum(copy / "a.jpg"))
        write(other, "jsonl", Export(tmp_path / "other.jsonl"))
    scenes = load_set(str(copy)).trials if with_scenes else ()
    assert [import_files(study, [tmp_path / file], scenes=scenes).added for _ in range(2)] == [2, 0]
    assert (len(read_trials(study)), len(records(study))) == (2, 4)
    assert seen_pictures(study, "ana") == {checksum(folder / "a.jpg")}
    assert all(open_scene(trial) for trial in read_trials(study).values())
