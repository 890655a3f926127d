import json
import re
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fovtui.options import COORDINATES
from fovtui.search.frame import HEIGHT, WIDTH
from fovtui.searchers.prompted.coordinates import Coordinates, Pair
from fovtui.searchers.prompted.parser import read_directive, read_pair, read_yes_or_no

CASES = json.loads((Path(__file__).parents[1] / "data/cases/replies.json").read_text())


def read(answer):
    written = read_directive(answer)
    return written and (written.kind, *(written.pair or ())[:2])


@pytest.mark.parametrize(("answer", "right"), CASES["directives"])
def test_a_directive_is_stated_not_mentioned(answer, right):
    assert read(answer) in [kind and ((kind,) if kind == "ABSENT" else (kind, 0.3, 0.6)) for kind in right]


@pytest.mark.parametrize(("answer", "right"), CASES["points"])
def test_a_point_is_no_corner_and_no_example(answer, right):
    pair = read_pair(answer)
    assert (pair and [pair.first, pair.second]) in right


@pytest.mark.parametrize(("answer", "right"), CASES["yes_or_no"])
def test_a_yes_about_something_else_is_no_answer(answer, right):
    assert read_yes_or_no(answer) in right


@pytest.mark.parametrize(
    "answer",
    [
        "FOUND: x=0.80, y=0.15",
        "found: X = .8 , Y = .15.",
        "**FOUND:** x=0.80, y=0.15",
        "**FOUND**: x=**0.80**, y=**0.15**",
        "```text\nFOUND: x=0.80, y=0.15\n```",
        "<answer>FOUND: x=0.80, y=0.15</answer>",
        "It is there.<|begin_of_box|>FOUND: x=0.80, y=0.15<|end_of_box|>",
        "FOUND: <|begin_of_box|>x=0.80, y=0.15<|end_of_box|>",
        "ＦＯＵＮＤ：x＝０．８０，y＝0.15。",
        "[FOUND: (x=0.80, y=0.15)]",
        "FOUND: x=<0.80>, y=<0.15>",
        "FOUND: 0.80, 0.15",
        "FOUND [0.80 0.15]",
        "FOUND at (0.8, 0.15)",
        "FOUND: y=0.15, x=0.80",
        "FOUND:\r\nx=0.80\r\ny=0.15",
        'It is there.\n```json\n{\n"why": "not ABSENT",\n"Action": "found",\n"point": [0.8, 0.15]\n}\n```',
        '<answer>{"action": "FOUND", "x": 0.8, "y": 0.15}</answer>',
        "FOUND: x=0,80, y=0,15",
        '{"FOUND": {"x": 0.8, "y": 0.15}}',
        r"$\boxed{\text{FOUND: x=0.80, y=0.15}}$",
        "LOOK: x=0.1, y=0.1\nNo, wait.\nFOUND: x=0.80, y=0.15",
        "FOUND: x=0.80, y=0.15\nSo the cup is not absent.",
        "FOUND: x=0.80, y=0.15\n2 cups would be one too many.",
        "FOUND: x=0.80, y=0.15\nIt was not found at x=0.5, y=0.5.",
        "FOUND: x=0.80, y=0.15\nMy first look at x=0.5, y=0.5 missed it.",
    ],
)
def test_decorated_directives(answer):
    assert read(answer) == ("FOUND", 0.8, 0.15)


@pytest.mark.parametrize(
    "answer",
    [
        "ABSENT",
        "absent.",
        '{"action": "ABSENT"}',
        "The answer is <|begin_of_box|>ABSENT<|end_of_box|>.",
        "**Absent**",
        "- ABSENT",
        "Final answer: absent",
        "I see no cup. Absent.",
        "<|begin_of_box|>ABSENT<|end_of_box|>",
        "LOOK: x=0.2, y=0.2\nOn second thought:\nABSENT",
    ],
)
def test_absent(answer):
    assert read(answer) == ("ABSENT",)


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "The cup is absent from the desk, so I shall look elsewhere.",
        "It may be absent",
        "Absent any sign of it, I go on",
        "It is not ABSENT.",
        "It's too early to conclude ABSENT.",
        "I can't answer ABSENT.",
        "NOT FOUND: x=0.5, y=0.5",
        "Nothing was found at x=0.5, y=0.5.",
        "LOOK: x=<x>, y=<y> or FOUND: x=<x>, y=<y> or ABSENT",
        "I found 2, 3 at most",
        "I will look 2 3 times",
        "FOUND: x=0.80, y=0.15 (if that is a bowl, then ABSENT)",
        "It is not a bowl, FOUND: x=0.80, y=0.15",
        "The cup is found at x=0.80, y=0.15.",
        "So my directive is ABSENT.",
        "The cup is not in the scene, so ABSENT",
        "Options:\nLOOK: x=0.1, y=0.1\nFOUND: x=0.1, y=0.1\nABSENT",
        "- LOOK: x=0.1, y=0.1\n- ABSENT",
        "1. LOOK: x=0.1, y=0.1\n2. ABSENT",
        "The left is bare. Absent.\nThe right is next.",
        '{"action": "FOUND", "x": 0.2, "y": 0.5, "w": 0.2, "h": 0.2}',
        "OUTLOOK: x=0.5, y=0.5",
        "LOOK: x=0.5",
        "LOOK: x=0.5, x=0.6",
        "LOOK: 0,31 0,62",
        "LOOK: x=50%, y=20%",
        "LOOK: x=0.5, y=1e-3",
        "FOUND: [100, 200, 300, 400]",
    ],
)
def test_no_directive(answer):
    assert read(answer) is None


@pytest.mark.parametrize(
    ("setting", "answer", "fractions", "fitting"),
    [
        ("0-1", "LOOK: 0.25, 1", (0.25, 1), None),
        ("0-1", "LOOK: x=512, y=0", None, "0-1000"),
        ("0-1", "LOOK: x=1.02, y=0.5", None, None),
        ("0-1", "LOOK: x=-0.1, y=0.5", None, None),
        ("0-1", "LOOK: 0.2, 0.2\nLOOK: 200, 200", None, "0-1000"),
        ("0-1000", "LOOK: x=250, y=1000", (0.25, 1), None),
        ("0-1000", "LOOK: x=0, y=0", (0, 0), None),
        ("0-1000", "LOOK: x=0.5, y=0.5", None, "0-1"),
        ("0-1000", "LOOK: x=1.0, y=0.0", None, "0-1"),
        ("0-1000", "LOOK: x=0.5, y=500", None, None),
        ("0-1000", "LOOK: x=1010, y=500", None, "pixels"),
        ("0-1000", "LOOK: x=20.5, y=30.5", None, "0-100"),
        ("0-1", "LOOK: x=20, y=30", None, "0-100"),
        ("0-100", "LOOK: x=25, y=50.0", (0.25, 0.5), None),
        ("0-100", "LOOK: x=0.25, y=0.5", None, "0-1"),
        ("0-100", "LOOK: x=250, y=50", None, "0-1000"),
        ("pixels", "LOOK: x=256, y=320", (0.25, 0.5), None),
        ("pixels", "LOOK: x=256, y=800", None, "0-1000"),
        ("0-1000-yx", "LOOK: 250, 500", (0.5, 0.25), None),
        ("0-1000-yx", "LOOK: x=250, y=500", (0.25, 0.5), None),
        ("0-1-yx", "LOOK: y=250, x=500", None, "0-1000-yx"),
    ],
)
def test_a_point_counts_only_on_the_scale_asked_for(setting, answer, fractions, fitting):
    coordinates, pair = Coordinates.named(setting), read_directive(answer).pair
    point, other = coordinates.point(pair), coordinates.other_scale(pair)
    assert (point and point.fractions, other and str(other)) == (fractions, fitting)


def test_one_shot_answers():
    assert read_pair('```json\n[{"point_2d": [412, 630], "label": "cup"}]\n```') == Pair(412, 630)
    assert read_pair("Among 3 cups, mine is at (0.25, 0.5).") == Pair(0.25, 0.5, decimals=True)
    assert read_pair("x=250, y=500 (where 0, 0 is the top left)") == Pair(250, 500, labelled=True)
    assert read_pair('{"bbox_2d": [100, 200, 300, 400]}') is None
    said = [
        "Yes",
        " no.",
        "**Yes**, on the left",
        "Yes there is",
        "The answer is no.",
        "Answer yes or no.",
        "No cup? Hm",
    ]
    assert [read_yes_or_no(answer) for answer in said] == [True, False, True, True, False, None, None]


_PIECES = [
    *"xy=:,.-()[]<>*| \n01５%e",
    "LOOK",
    "found",
    "ABSENT",
    "0.5",
    "512",
    "9" * 30,
    "\ud800",
    "<answer>",
    "İ",
    "ſ",
]


@given(st.text() | st.lists(st.sampled_from(_PIECES), max_size=25).map("".join), st.sampled_from(COORDINATES))
def test_any_text_gives_nothing_or_a_point_in_the_frame(noise, setting):
    for answer in (noise, f"LOOK: x={noise}", f"LOOK: 0.5, {noise}"):
        written = read_directive(answer)
        if (yes := read_yes_or_no(answer)) is not None:
            assert ("yes" if yes else "no") in unicodedata.normalize("NFKC", answer).casefold()
        for pair in filter(None, (written and written.pair, read_pair(answer))):
            point = Coordinates.named(setting).point(pair)
            assert point is None or (0 <= point.x <= WIDTH and 0 <= point.y <= HEIGHT)


@given(
    before=st.text() | st.lists(st.sampled_from(_PIECES), max_size=25).map("".join),
    kind=st.sampled_from(["LOOK", "FOUND", "look", "Found"]),
    place=st.tuples(st.integers(0, 1000), st.integers(0, 1000)),
    setting=st.sampled_from(COORDINATES),
    wrapping=st.sampled_from(["{}", "**{}**", "`{}`.", "<answer>{}</answer>", "```\n{}\n```\n", "【{}】"]),
)
def test_a_closing_directive_is_read_exactly_whatever_precedes_it(before, kind, place, setting, wrapping):
    coordinates = Coordinates.named(setting)
    ends = coordinates.scale, coordinates.height
    numbers = [round(value * end / 1000, 3 if end == 1 else None) for value, end in zip(place, ends, strict=True)]
    written = read_directive(before + "\n" + wrapping.format(f"{kind}: {coordinates.spell(*numbers)}"))
    assert written.kind == kind.upper()
    assert coordinates.point(written.pair).fractions == pytest.approx([numbers[0] / ends[0], numbers[1] / ends[1]])


@pytest.mark.parametrize("size", [64, 100, 448, 1024, 1680])
def test_the_grammar_allows_exactly_the_pixels_of_the_glimpse(size):
    coordinates = Coordinates.named("pixels", size)
    for rule, end in zip(coordinates.directive_grammar.splitlines()[-2:], (size, round(size / 1.6)), strict=True):
        pattern = re.sub('[" ]', "", rule.partition("::=")[2])
        assert [number for number in range(2000) if re.fullmatch(pattern, str(number))] == list(range(end + 1))


@pytest.mark.parametrize("unit", ["LOOK: ", " ", "1", "1, ", "<", "x=0.", ".\n", "absent "])
def test_a_huge_repetitive_reply_is_read(unit):
    answer = unit * (200_000 // len(unit)) + "\nFOUND: 0.8, 0.15"
    assert read(answer) == ("FOUND", 0.8, 0.15)


@given(st.lists(st.sampled_from(_PIECES), max_size=25).map("".join), st.booleans())
def test_a_closing_yes_or_no_is_read_unless_the_opposite_was_said_too(before, yes):
    read = read_yes_or_no(f"{before}\nAnswer: {'Yes' if yes else 'No'}.")
    contradicted = ("no" if yes else "yes") in before.casefold()
    assert read in ((yes, None) if contradicted else (yes,))
