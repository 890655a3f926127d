"""Whole reports and every plotted value, held still. After a change that is meant, run pytest --update-snapshots."""

import json
from pathlib import Path

import numpy as np
import pytest

from fovtui.reporting.figures.catalog import FIGURES
from fovtui.reporting.methods import methods
from fovtui.reporting.report import build_report
from fovtui.search.frame import Box
from fovtui.searchers.identity import Identity
from fovtui.study.store import Study
from fovtui.study.write import add_records
from tests.analysis.making import PILOT, TRACKED, experiment, trial, wandering
from tests.support.data import FORMAT_1

WITHIN = ("effects", "factors", "slopes", "learning")


@pytest.fixture
def pinned(request):
    """`pinned(name, text)` compares the text with its file in pinned/."""

    def compare(name, text):
        path = Path(__file__).with_name("pinned") / f"{name}.txt"
        if request.config.getoption("--update-snapshots", False):
            path.write_text(f"{text}\n", encoding="utf-8", newline="\n")
        assert text.splitlines() == path.read_text(encoding="utf-8").splitlines()

    return compare


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """A study with enough in it for every answer, and for every figure that needs no picture."""
    boxes = [Box(60 * n, 35 * n, 90 + 37 * n % 100, 80) for n in range(24)]
    trials = [trial(n, boxes=(box,)) if n % 2 else trial(n, False) for n, box in enumerate(boxes)]
    with Study(tmp_path_factory.mktemp("pinned") / "fovtui.db") as study:
        add_records(study, wandering(TRACKED, trials, 4, directness=0.3))
        for temperature, condition in [
            (0.6, "sharp"),
            (0.6, "geisler-perry"),
            (0.6, "gist-8"),
            (1.0, "sharp"),
            (1.0, "gist-8"),
        ]:
            model = Identity("model", "model", {"temperature": temperature})
            add_records(study, wandering(model, trials, 2, condition, 0.95 if condition == "sharp" else 0.4))
        return build_report(study)


@pytest.fixture(scope="module")
def pilot(tmp_path_factory):
    with Study(tmp_path_factory.mktemp("pinned") / "fovtui.db") as study:
        add_records(study, experiment(PILOT, 4))
        return build_report(study, by="set_size")


def plotted(axes):
    """One line of text for each thing that is drawn on the axes."""
    drawn = [
        *(("line", line.get_color(), line.get_xydata()) for line in axes.lines),
        *(("segment", "", path.vertices) for collection in axes.collections for path in collection.get_paths()),
        *(("patch", "", patch.get_patch_transform().transform(patch.get_path().vertices)) for patch in axes.patches),
        *(("text", text.get_text(), getattr(text, "xy", text.get_position())) for text in axes.texts),
        *(
            ("image", "", [*image.get_extent(), *centre_of_mass(np.asarray(image.get_array()))])
            for image in axes.images
        ),
    ]
    title = f"{axes.get_title('left')}: {axes.get_ylabel()} against {axes.get_xlabel()}"
    return [title, *(f"{kind} {name!r} " + " ".join(f"{x:z.3f}" for x in np.ravel(data)) for kind, name, data in drawn)]


def centre_of_mass(image):
    return [np.average(index, weights=image.sum(axis=2)) for index in np.indices(image.shape[:2])]


@pytest.mark.parametrize("name", sorted(FIGURES.keys() - {"conditions", *WITHIN}))
def test_the_values_in_a_figure(report, name, pinned):
    figure = FIGURES[name].draw(report)
    pinned(f"figure-{name}", "\n".join(line.rstrip() for axes in figure.axes for line in plotted(axes)))


@pytest.mark.parametrize("name", WITHIN)
def test_the_values_in_a_figure_of_means(pilot, name, pinned):
    figure = FIGURES[name].draw(pilot)
    pinned(f"figure-{name}", "\n".join(line.rstrip() for line in plotted(figure.axes[0])))


def test_the_text_and_the_methods_of_a_pilot(pilot, pinned):
    pinned("pilot", "\n\n".join([str(pilot), *methods(pilot)]))


def test_the_text_and_the_methods(report, pinned):
    pinned("report", "\n\n".join([str(report), *methods(report)]))


def test_a_study_of_format_1_gives_the_report_that_it_gave_then(format_1, pinned):
    with Study(format_1) as study:
        report = build_report(study, all=True)
    pinned("format-1", str(report))
    then, now = json.loads((FORMAT_1 / "report.json").read_bytes()), report.as_dict()
    assert then.pop("settings").items() <= now["settings"].items()
    assert (len(then.pop("notes")), now["notes"]) == (1, ["Left out: 1 excluded participant."])
    # What has changed on purpose: the measures behind an answer, the strata's cut-offs, accuracy and the mark on a δ.
    del then["questions"], then["strata"]
    for row in then["raters"]:
        del row["accuracy"]
    then["groups"] = [{key: row[key] for key in row if key != "accuracy"} for row in then["groups"]]
    then["deltas"] = [row if row["ci_low"] is not None else row | {"notable": None} for row in then["deltas"]]
    for table, rows in then.items():
        for old, new in zip(rows, now[table], strict=True):
            for key, value in old.items():
                assert new[key] == pytest.approx(value, abs=1e-9), (table, key)
