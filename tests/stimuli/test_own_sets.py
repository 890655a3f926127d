import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fovtui.errors import InputError
from fovtui.search.frame import Box
from fovtui.stimuli.sets import load_set

CLEAN = """\
image,target,present,x,y,width,height
pics/café.png,stop sign,yes,10,20,30.5,40
pics/café.png,stop sign,yes,100,100,50,50
pics/b.png,cup,no,,,,
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("set")
    (folder / "pics").mkdir()
    for shade, name in enumerate(["pics/café.png", "pics/b.png", "b.png"]):
        Image.new("L", (840, 420), shade).save(folder / name)
    return folder


def load(folder, text, encoding="utf-8"):
    (folder / "set.csv").write_bytes(text.encode(encoding))
    trials = load_set(str(folder / "set.csv")).trials
    return sorted((trial.image, trial.target, trial.present, trial.boxes) for trial in trials)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN.replace("\n", "\r"), "cp1252"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        ("sep=;\n" + CLEAN.replace(",", ";").replace("30.5", "30,5"), "utf-8"),
        ("My scenes, March\n\n" + CLEAN.replace("\n", "\n,,,,,,\n\n") + "# checked\n", "utf-8"),
        (CLEAN.replace(",", " , ").replace("pics/", "pics\\"), "utf-8"),
        (CLEAN.replace("image,target", "File name,TARGET").replace("width", "Width (px)"), "utf-8"),
        (CLEAN.replace("yes", "TRUE").replace("no,,,,", "0,NA,NA,NA,NA").replace("stop sign", "Stop_Sign"), "utf-8"),
        (CLEAN.replace("é", "e\u0301").replace("cup", "ｃｕｐ."), "utf-8"),
        (CLEAN.replace("no,,,,", "No") + CLEAN, "utf-8"),
    ],
)
def test_a_csv_reads_the_same_however_it_was_saved(folder, text, encoding):
    assert load(folder, text, encoding) == [
        ("b.png", "cup", False, ()),
        ("café.png", "stop sign", True, (Box(20, 145, 61, 80), Box(200, 305, 100, 100))),
    ]


def test_all_problems_are_reported_together_by_row(folder):
    rows = {
        "nowhere.png,cup,no": "does not exist",
        "b.png,,no": "name is empty",
        "b.png,a,maybe": "present is 'maybe'",
        "b.png,b,yes": "needs x, y, width and height",
        "b.png,c,yes,1,2,3": "lacks its height",
        "b.png,d,yes,800,2,300,4": "outside the picture",
        "b.png,e,yes,0.1,0.2,0.3,0.4": "fractions",
        'b.png,f,yes,"1,234",2,3,4': "thousands or decimals",
        "b.png,g,yes,ten,2,3,4": "not a number",
        "b.png,h,no,1,2,3,4": "there is a box",
        "b.png,i,yes,1,2,3,4,5": "more cells than columns",
        "b.png,j,yes,1,2,-3,4": "above 0",
        "pics/b.png,cup,yes,1,2,3,4": "contradicts row 4",
    }
    with pytest.raises(InputError, match="13 problems") as raised:
        load(folder, CLEAN + "\n".join(rows))
    for number, (line, expected) in enumerate(zip(str(raised.value).splitlines()[1:], rows.values(), strict=True), 5):
        assert line.startswith(f"  row {number}: ")
        assert expected in line


def test_pictures_that_share_a_name_are_different_trials(folder):
    assert len(load(folder, "image,target,present\nb.png,cup,no\npics/b.png,cup,no")) == 2


@pytest.mark.parametrize("target", ['the "big" one', "{target} {0}", "=1+1", "<|endoftext|>", "[bold]a, b"])
def test_odd_target_names_stay_as_they_are(folder, target):
    quoted = target.replace('"', '""')
    assert load(folder, f'image,target,present\nb.png,"{quoted}",no')[0][1] == target


@given(st.integers(0, len(CLEAN)), st.integers(0, 9), st.text(',;"\n\0\\/.-e019 é', max_size=6) | st.text(max_size=9))
def test_any_csv_loads_or_is_refused(folder, start, length, text):
    try:
        trials = load(folder, CLEAN[:start] + text + CLEAN[start + length :])
    except InputError:
        return
    assert all(bool(present) == bool(boxes) for _, _, present, boxes in trials)


def instances(folder, boxes, size=(840, 420)):
    """`boxes` lists (picture, category, box). There are three pictures and two categories."""
    names = ["b.png", "pics/b.png", "pics/café.png"]
    content = {
        "images": [{"id": n, "file_name": name, "width": size[0], "height": size[1]} for n, name in enumerate(names)],
        "categories": [{"id": 1, "name": "cup"}, {"id": 2, "name": "Stop Sign"}],
        "annotations": [{"image_id": image, "category_id": category, "bbox": box} for image, category, box in boxes],
    }
    (folder / "instances.json").write_text(json.dumps(content), encoding="utf-8")
    return load_set(str(folder / "instances.json"))


def test_coco_trials_follow_the_rule_and_the_rest_is_counted(folder):
    good, tiny, central = [10, 10, 100, 100], [10, 10, 9, 9], [400, 200, 100, 100]
    loaded = instances(folder, [(0, 1, good), (0, 2, tiny), (1, 2, central), (2, 1, good), (2, 1, tiny)])
    assert {(trial.source, trial.target, trial.boxes) for trial in loaded.trials} == {
        (str(folder / "b.png"), "cup", (Box(20, 125, 200, 200),)),
        (str(folder / "pics" / "b.png"), "cup", ()),
    }
    for reason in "Left out 3", "1 under 1%", "1 at the centre", "1 with several instances":
        assert reason in loaded.notes[0]


def test_coco_boxes_follow_a_resized_picture_but_not_a_cropped_one(folder):
    boxes = [(0, 1, [5, 5, 50, 50]), (1, 2, [0, 0, 1, 1])]
    assert [t.boxes for t in instances(folder, boxes, (420, 210)).trials if t.present] == [(Box(20, 125, 200, 200),)]
    with pytest.raises(InputError, match="drawn on a picture of 420×420"):
        instances(folder, boxes, (420, 420))
    with pytest.raises(InputError, match=r"annotations\[0\].bbox"):
        instances(folder, [(0, 1, [5, 5, 50])])


def test_real_photographs_give_balanced_trials_with_the_official_boxes(shared):
    trials = load_set(str(shared / "data/coco-photos/instances.json")).trials
    assert Counter(t.target for t in trials if t.present) == Counter(t.target for t in trials if not t.present)
    [toilet] = [trial for trial in trials if (trial.image, trial.target) == ("000000403385.jpg", "toilet")]
    official = json.loads(
        (shared / "data/coco-search18/coco_search18_fixations_TP_validation_split1.json").read_bytes()
    )
    box = next(record["bbox"] for record in official if (record["name"], record["task"]) == (toilet.image, "toilet"))
    assert toilet.boxes[0] == pytest.approx(box, abs=4)


def test_a_folder_keeps_its_labels_for_a_target_that_they_have(tmp_path):
    Image.new("RGB", (16, 10)).save(tmp_path / "a.png")
    (tmp_path / "trials.csv").write_text("image,target,present\na.png,cup,no\na.png,tv,no\n", encoding="utf-8")
    assert [(trial.target, trial.present) for trial in load_set(str(tmp_path), "cup").trials] == [("cup", False)]
    unlabelled = load_set(str(tmp_path), "mug")
    assert [trial.present for trial in unlabelled.trials] == [None]
    assert "not scored" in unlabelled.notes[0]


@pytest.mark.parametrize(
    ("part", "key", "value", "cause"),
    [
        ("images", "id", "1", "id 1 is that of both"),
        ("categories", "id", 2, "id 2 is that of both"),
        ("annotations", "image_id", "0.5", "no annotation's image_id"),
    ],
)
def test_coco_ids_that_would_mislabel_a_picture_are_refused(folder, part, key, value, cause):
    instances(folder, [(0, 1, [10, 10, 100, 100]), (1, 2, [10, 10, 100, 100])])
    content = json.loads((path := folder / "instances.json").read_text(encoding="utf-8"))
    content["annotations"] = [content["annotations"][0] | {"iscrowd": None}]
    path.write_text(json.dumps(content), encoding="utf-8")
    assert load_set(f"{path}:all").trials[0].present
    content[part][0][key] = value
    path.write_text(json.dumps(content), encoding="utf-8")
    with pytest.raises(InputError, match=cause):
        load_set(str(path))
