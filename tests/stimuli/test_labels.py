import csv
import json
import shutil

import pytest
from PIL import Image

from fovtui.errors import InputError
from fovtui.stimuli.sets import load_set
from tests.support.data import CASES
from tests.support.exchange import save

USUAL = {"kettle": (84, 84, 252, 210), "lamp": (1260, 714, 294, 231)}
SIDES = "<xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax>"
NAMELESS = f"<annotation><object><name/><bndbox>{SIDES}</bndbox></object></annotation>"


def check(spec, boxes=USUAL, absent=2):
    trials = load_set(str(spec)).trials
    assert sorted(trial.present for trial in trials) == [False] * absent + [True] * 2
    for trial in trials:
        assert trial.present == ((trial.image, trial.target) in {("one.jpg", "kettle"), ("two.jpg", "lamp")})
        assert list(trial.boxes) == ([pytest.approx(boxes[trial.target], abs=0.8)] if trial.present else [])


@pytest.fixture
def pictures(tmp_path):
    for name in "one.jpg", "two.jpg":
        shutil.copy(CASES / "labels-via/set" / name, tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    "case",
    [
        "coco-subset-folder/annotations/instances_default.json",
        "coco-storage-paths/result.json",
        "coco-null-size/result.json",
        "coco-mask-iscrowd/instances.json",
        "coco-folder-other-name/valid/_annotations.coco.json",
        "labels-voc/set/two.xml",
        "labels-yolo/set/data.yaml",
        "labels-labelme/set/one.json",
        "labels-via/set/via.json",
    ],
)
def test_a_tools_export_is_read_by_its_label_file_or_its_folder(case):
    check(CASES / case)
    check((CASES / case).parent)


def test_other_ways_to_name_a_set():
    check(CASES / "coco-subset-folder")
    check(CASES / "labels-yolo/set/labels/one.txt")
    assert [trial.target for trial in load_set(str(CASES / "labels-yolo/set"), "Lamp").trials] == ["lamp"] * 2


def test_a_csv_may_give_corners():
    check(CASES / "labels-corner-csv/set", absent=0)
    check(CASES / "labels-corner-csv/set/labels.csv", absent=0)


def test_a_rotated_box_gives_the_box_around_it():
    check(CASES / "coco-rotated-box", {"kettle": (210, 63, 84, 420), "lamp": (1361, 508, 92, 462)})


def test_the_refusal_of_a_set_outside_the_rule_names_a_way_in(quick_cli):
    refusal = quick_cli("scenes", "list", CASES / "coco-no-trials-by-rule", code=2).err
    spec = refusal.partition("--scenes ")[2].strip()
    check(spec, {"kettle": (21, 21, 630, 420), "lamp": (1029, 609, 630, 420)})
    assert load_set(load_set(spec).spec).trials == load_set(spec).trials
    with pytest.raises(InputError, match="not :al"):
        load_set(spec[:-1])


def test_boxes_on_turned_pictures_are_never_guessed(tmp_path):
    path = shutil.copytree(CASES / "coco-exif-upright-boxes", tmp_path / "set") / "result.json"
    upright = {"kettle": (485, 52, 158, 131), "lamp": (997, 79, 184, 144)}
    with pytest.raises(InputError, match=r"result.json:upright.*result.json:stored"):
        load_set(str(path))
    check(f"{path}:upright", upright)
    check(f"{path}:stored", {"kettle": (1050, 39, 131, 158), "lamp": (1011, 551, 144, 184)})
    data = json.loads(path.read_bytes())
    path.write_text(json.dumps(data | {"info": {"contributor": "Label Studio"}}), encoding="utf-8")
    check(path, upright)
    # One box that fits only one way speaks for the file.
    data["annotations"][1]["bbox"] = [420, 660, 140, 110]
    path.write_text(json.dumps(data), encoding="utf-8")
    check(path, upright | {"lamp": (997, 866, 184, 144)})


def test_cvat_xml_with_a_rotated_box_and_an_outline(pictures):
    (pictures / "annotations.xml").write_text(
        """<annotations>
        <image name="one.jpg" width="800" height="500">
          <box label="kettle" xtl="50" ytl="30" xbr="150" ybr="150" rotation="270"/></image>
        <image name="two.jpg" width="800" height="500"><polygon label="lamp" points="600,340;740,400;650,450"/></image>
        </annotations>""",
        encoding="utf-8",
    )
    check(pictures)


@pytest.mark.parametrize(
    ("labels", "picture"), [("{}/_annotations.coco.json", "{}"), ("annotations/instances_{}.json", "images/{}")]
)
def test_the_parts_of_an_export_are_one_set(tmp_path, labels, picture):
    case, folder = CASES / "coco-mask-iscrowd", tmp_path / "export"
    data = json.loads((case / "instances.json").read_bytes())
    for part, image in zip(("train", "valid"), data["images"], strict=True):
        (folder / picture.format(part)).mkdir(parents=True)
        shutil.copy(case / image["file_name"], folder / picture.format(part))
        save(folder / labels.format(part), data | {"images": [image]})
    check(folder)
    check(folder.rename(tmp_path / "moved"))


def test_label_studios_own_json_finds_the_pictures_that_were_uploaded(pictures):
    def task(image, **value):
        result = [{"original_width": 800, "original_height": 500, "value": value}, {"value": {"choices": ["dim"]}}]
        return {"data": {"image": image}, "annotations": [{"result": result}, {"result": [], "was_cancelled": True}]}

    kettle = task("/data/upload/1/0a1b2c3d-one.jpg", x=20, y=8, width=12.5, height=24, rectanglelabels=["Kettle"])
    kettle["annotations"][0]["result"][0]["value"]["rotation"] = 90
    lamp = task("/data/local-files/?d=my%20set%5Ctwo.jpg", points=[[75, 68], [92.5, 90]], polygonlabels=["lamp"])
    save(pictures / "project-1.json", [kettle, lamp])
    check(pictures)


def test_vias_table_with_ticked_labels_and_round_shapes(pictures):
    ellipse = {"name": "ellipse", "cx": 100, "cy": 90, "rx": 50, "ry": 60, "theta": 1.5708}
    rows = [
        ["filename", "region_shape_attributes", "region_attributes"],
        ["one.jpg", json.dumps(ellipse), '{"object": {"kettle": true}}'],
        ["two.jpg", '{"name": "circle", "cx": 650, "cy": 400, "r": 50}', '{"name": "lamp", "quality": "good"}'],
    ]
    with (pictures / "via.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    check(pictures, USUAL | {"lamp": (1260, 735, 210, 210)})


def test_cvats_rotation_in_voc_and_yolos_keypoints_leave_the_box_right(tmp_path):
    voc, yolo = (shutil.copytree(CASES / f"labels-{name}/set", tmp_path / name) for name in ("voc", "yolo"))
    turn = "<attributes><attribute><name>rotation</name><value>90.0</value></attribute></attributes></object>"
    (voc / "one.xml").write_bytes((voc / "one.xml").read_bytes().replace(b"</object>", turn.encode()))
    check(voc, USUAL | {"kettle": (105, 63, 210, 252)})
    (yolo / "data.yaml").rename(yolo / "poses.yaml")
    for file, more in ("poses.yaml", b"\nkpt_shape: [2, 2]"), ("labels/one.txt", b" 0.1 0.1 0.15 0.2"):
        (yolo / file).write_bytes((yolo / file).read_bytes().rstrip() + more)
    check(yolo)


def test_pictures_without_a_label_are_counted_and_can_serve_as_absent(pictures):
    data = json.loads((CASES / "coco-mask-iscrowd/instances.json").read_bytes())
    save(pictures / "instances.json", data | {"annotations": data["annotations"][:1]})
    with pytest.raises(InputError, match=r"1 picture without a label.*instances.json:empty"):
        load_set(str(pictures))
    trials = load_set(f"{pictures}:empty").trials
    assert sorted((trial.image, trial.present) for trial in trials) == [("one.jpg", True), ("two.jpg", False)]


def test_an_archive_and_a_folder_above_the_set_say_what_to_pass(tmp_path):
    with pytest.raises(InputError, match="Unpack it"):
        load_set(shutil.make_archive(tmp_path / "export", "zip", CASES / "labels-voc"))
    with pytest.raises(InputError, match="It holds set: pass the folder"):
        load_set(str(CASES / "labels-voc"))


def test_labelme_files_that_begin_with_their_picture_and_have_numbers_as_text(tmp_path):
    folder = shutil.copytree(CASES / "labels-labelme/set", tmp_path / "set")
    for file in folder.glob("*.json"):
        data = json.loads(file.read_bytes(), parse_int=str, parse_float=str)
        save(file, {"imageData": None} | data | {"imageData": "A" * 5000})
    check(folder)


def test_a_shape_without_a_box_never_passes_for_absent(tmp_path):
    folder = shutil.copytree(CASES / "labels-labelme/set", tmp_path / "set")
    data = json.loads((folder / "two.json").read_bytes())
    data["shapes"].append({"label": "kettle", "shape_type": "point", "points": [[9, 9]]})
    (folder / "two.json").write_text(json.dumps(data), encoding="utf-8")
    loaded = load_set(f"{folder}:all")
    assert [trial.present for trial in loaded.trials if trial.target == "kettle"] == [True]
    assert "gives no box" in loaded.notes[0]


@pytest.mark.parametrize(
    ("case", "file", "text", "cause"),
    [
        ("labels-yolo", "labels/one.txt", "7 0.1 0.1 0.1 0.1", "class 7 has no name"),
        ("labels-yolo", "labels/one.txt", "0 100 100 50 50", "not in fractions"),
        ("labels-yolo", "data.yaml", "train: images", "lacks 'names'"),
        ("labels-voc", "two.xml", "<annotation><object>", "two.xml cannot be read"),
        ("labels-labelme", "two.json", '{"shapes": []}', "lacks 'imagePath'"),
        ("labels-voc", "two.xml", NAMELESS, "two.xml: the target's name is empty"),
        ("labels-via", "more.json", '{"images": []}', "several sets"),
    ],
)
def test_faulty_labels_are_named(tmp_path, case, file, text, cause):
    folder = shutil.copytree(CASES / case / "set", tmp_path / "set")
    (folder / file).write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=cause):
        load_set(str(folder))


def test_notes_beside_pictures_are_not_taken_for_labels(pictures):
    (pictures / "camera.json").write_text('{"iso": 100}', encoding="utf-8")
    with pytest.raises(InputError, match="⟨target⟩"):
        load_set(str(pictures))


def test_a_column_without_a_header_is_named(pictures):
    assert (
        sheet(pictures, ",image,target,present,\n0,one.jpg,cup,no,")[1]
        == "Column 1 is not used, since it has no header."
    )


def sheet(folder, text):
    (folder / "set.csv").write_text(text, encoding="utf-8")
    loaded = load_set(str(folder / "set.csv"))
    return sorted(loaded.trials, key=lambda trial: trial.image), " ".join(loaded.notes)


@pytest.mark.parametrize(
    ("header", "yes", "no"),
    [("target_present", 1, 0), ("Is present?", "Y", "N"), ("Target absent", "no", "yes"), ("trial type", "TP", "TA")],
)
def test_presence_is_read_under_its_other_names(pictures, header, yes, no):
    trials, _ = sheet(pictures, f"image,target,{header},x,y,w,h\none.jpg,cup,{yes},5,5,9,9\ntwo.jpg,cup,{no}")
    assert [(trial.present, trial.factors) for trial in trials] == [(True, {}), (False, {})]


def test_further_columns_are_factors_or_are_named(pictures):
    Image.new("L", (9, 9)).save(pictures / "zero.png")
    trials, notes = sheet(
        pictures,
        "image;target;x;y;w;h;Set Size;condition;eccentricity;box id;place\n"
        "one.jpg;cup;5;5;9;9;3;cued;2,5;1;/r/ or /l/\n"
        "one.jpg;cup;25;5;9;9;;cued;2,5;2;\n"
        "two.jpg;cup;5;5;9;9;12;7;NA;3;\n"
        "zero.png;cup\n",
    )
    assert [trial.factors for trial in trials] == [
        {"set_size": 3, "scene_condition": "cued", "eccentricity": 2.5, "place": "/r/ or /l/"},
        {"set_size": 12, "scene_condition": "7"},
        {},
    ]
    for said in "box id is not used", "set_size, scene_condition", "1 trial without a box":
        assert said in notes
