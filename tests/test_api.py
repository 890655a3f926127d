import json
import random

import pytest
from PIL import Image

import fovtui
from fovtui.study.filters import count_episodes
from fovtui.study.groups import list_groups
from fovtui.study.read import read_records


def wanderer(turn):
    if len(turn.glimpses) == 3:
        return fovtui.absent()
    assert turn.glimpses[-1].image(320).size == (320, 200)
    return fovtui.look(random.Random(turn.seed).random(), 0.5)


def test_a_searcher_of_your_own_runs_resumes_and_is_reported(tmp_path, cli):
    study = tmp_path / "fovtui.db"
    assert [fovtui.run(wanderer, "mine", study, conditions="crop", seeds=seeds, limit=4) for seeds in (1, 2, 2)] == [
        4,
        4,
        0,
    ]
    tables = fovtui.tables(study, searchers="mine")
    assert (len(tables["episodes"]), len(tables["fixations"]), len(tables["trials"])) == (8, 24, 4)
    [group] = json.loads(cli("report", "--format", "json").stdout)["groups"]
    assert (group["searcher"], group["declared_absent"], group["fixations_absent"]) == ("mine", 1, 3)
    assert fovtui.report(study).groups["d_prime"][0] == group["d_prime"]


class Scanner:
    def __init__(self, looks):
        self.limits = {"looks": looks}

    def __call__(self, turn):
        return fovtui.absent() if len(turn.steps) == self.limits["looks"] else fovtui.look(0.1 * len(turn.steps), 0.5)


def test_a_function_resumes_only_if_it_repeats_its_episodes(study):
    def run(function, name="s", limit=4, **options):
        return fovtui.run(function, name, study.path, conditions="crop", seeds=1, limit=limit, **options)

    assert run(Scanner(2)) == 4
    for other, limit in (Scanner(9), 6), (Scanner(1), 6), (Scanner(9), 4), (lambda turn: "Hm.", 6):
        with pytest.raises(fovtui.FovtuiError, match=r"does not repeat episode \d of s.*another name.*resume=True"):
            run(other, limit=limit)
    assert count_episodes(study) == 4
    assert run(Scanner(2), limit=6) == 2 and count_episodes(study) == 6
    assert run(Scanner(9), settings={"looks": 9}) == 4
    assert run(Scanner(9), limit=8, resume=True) == 2
    assert [(group.label, group.episodes) for group in list_groups(study)] == [("s", 8), ("s (looks=9)", 4)]


def test_a_function_is_refused_when_no_episode_can_be_made_again(study, tmp_path):
    for name in "old", "new":
        Image.new("RGB", (64, 48), len(name) + ord(name[0])).save(tmp_path / f"{name}.png")
    fovtui.run(Scanner(1), "s", study.path, scenes=tmp_path / "old.png", target="cup", seeds=1)
    study.query("UPDATE trials SET picture = NULL, source = NULL")  # as an import without its pictures has them
    with pytest.raises(fovtui.FovtuiError, match="No episode of s can be made again"):
        fovtui.run(Scanner(1), "s", study.path, scenes=tmp_path / "new.png", target="cup", seeds=1)


def test_mistakes_are_named(tmp_path):
    with pytest.raises(TypeError, match=r"fovtui\.look"):
        fovtui.run(lambda turn: (0.5, 0.5), "mine", tmp_path / "a.db", limit=2)
    with pytest.raises(fovtui.FovtuiError, match="no study"):
        fovtui.report(tmp_path / "missing.db")


@pytest.mark.parametrize("option", [{"limit": -1}, {"seeds": 0}, {"seeds": 1.5}, {"settings": {"a": object()}}])
def test_bad_options_are_named_before_a_study_is_made(tmp_path, option):
    with pytest.raises(fovtui.FovtuiError, match=next(iter(option))):
        fovtui.run(wanderer, "mine", tmp_path / "a.db", **option)
    assert not (tmp_path / "a.db").exists()


def test_a_position_in_pixels_is_explained():
    for directive in fovtui.look, fovtui.found:
        with pytest.raises(fovtui.FovtuiError, match="fractions"):
            directive(800, 400)


def test_a_searcher_can_use_the_built_in_prompts_and_parser(study):
    heard = []

    def model(turn):
        heard.append(fovtui.conversation(turn, coordinates="0-1000", glimpse_size=64))
        return "Hm." if turn.steps else fovtui.reply("LOOK: x=250, y=500", "left first", coordinates="0-1000")

    with pytest.warns(UserWarning, match="failed"):
        fovtui.run(model, "mine", study.path, conditions="crop", seeds=1, limit=1)
    [episode] = [record.episode for record in read_records(study)]
    assert (episode.outcome, episode.fixations[1]) == ("failed", (420, 525))
    assert [(step.answer, step.reasoning) for step in episode.steps] == [
        ("LOOK: x=250, y=500", "left first"),
        ("Hm.", ""),
    ]
    assert [message.role for message in heard[1]] == ["system", "user", "assistant", "user"]
    assert "1000" in heard[1][0].text and heard[1][3].image.size == (64, 40)


def test_failed_episodes_are_warned_of_and_can_be_run_again(tmp_path):
    replies = iter(["No cup found at (0.3, 0.6)", "ABSENT"])

    def run(**options):
        return fovtui.run(lambda turn: next(replies), "m", tmp_path / "a.db", seeds=1, limit=1, **options)

    with pytest.warns(UserWarning, match="1 episode failed"):
        assert [run(), run()] == [1, 0]
    assert run(retry_failed=True) == 1
    assert list(fovtui.tables(tmp_path / "a.db", all=True)["episodes"].outcome) == ["absent"]


def test_leaving_out_a_setting_is_warned_of_and_errors_name_arguments(tmp_path):
    study, small = tmp_path / "fovtui.db", {"seeds": 1, "limit": 2}
    fovtui.run(wanderer, "w", study, settings={"code_sha256": "ab"}, **small)
    with pytest.warns(UserWarning, match="new group, beside w.*'code_sha256': 'ab'") as caught:
        assert fovtui.run(wanderer, "w", study, **small) == 2
    assert caught[0].filename == __file__
    with pytest.raises(fovtui.FovtuiError, match="`seeds` takes"):
        fovtui.run(wanderer, "w", study, seeds=0)
    names = fovtui.tables(study)["episodes"].searcher.unique()
    assert len(fovtui.report(study, searcher=names, condition={"gist-16"}).groups) == 2
