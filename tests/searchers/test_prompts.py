import pytest

from fovtui.errors import InputError
from fovtui.options import COORDINATES, ModelOptions
from fovtui.searchers.prompted.coordinates import Coordinates
from fovtui.searchers.prompted.parser import read_directive
from fovtui.searchers.prompted.prompts import MAX_PROMPT_BYTES, Prompts, read_prompts


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "prompt.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_prompts(path)

    return read


def test_the_printed_prompts_read_back_as_the_built_in_ones(quick_cli, read):
    printed = quick_cli("run", "--show-prompt").out
    assert read(printed) == Prompts()
    assert (
        read("\ufeff# My prompts\r\n\r\n" + printed.replace("\n", "\r\n").replace("[turn]", " [ Turn ] ")) == Prompts()
    )


def test_sections_left_out_keep_their_wording(read):
    assert read('Be brief. {"a": {}}\n') == Prompts(system='Be brief. {"a": {}}')
    assert read("[localisation]\nWhere is the { Target }?") == Prompts(localization="Where is the {target}?")


def test_comments_are_not_prompts_and_text_beside_a_heading_is(read):
    assert read("# shorter\n[turn] # mine\nFind {target}") == Prompts(turn="Find {target}")
    text = "[system] Search.\n# Rules\n[a] first\n\n# after each glimpse\n[Turn]: Find {target}"
    assert read(text) == Prompts(system="Search.\n# Rules\n[a] first", turn="Find {target}")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[turn]\nFind it.", "never names the target"),
        ("[user]\n{target}", r"unknown or repeated \[user\]"),
        ("[turn]\n{target}\n[turn]\n{target}", "repeated"),
        ("Be brief.\n[system]\nSearch.", "above its first heading: 'Be brief.'"),
        ("Mine\n[turn]\n{target}", "above its first heading"),
        (" \n", "empty"),
        (b"Find\0\0\0it\1", "not plain text"),
        ("x" * (MAX_PROMPT_BYTES + 1), "limit"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_prompt_file_is_refused_with_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("setting", COORDINATES)
def test_echoing_the_reminder_is_no_directive(setting):
    prompts = Prompts().asking_in(Coordinates.named(setting))
    assert ("y=<y>, x=<x>" in prompts.turn) == setting.endswith("yx")
    assert ("1000" in prompts.system) == ("1000" in setting)
    assert read_directive(prompts.turn) is None


@pytest.mark.parametrize(
    "values",
    [
        {"temperature": float("nan")},
        {"temperature": -1},
        {"memory": 0},
        {"glimpse_size": 100_000},
        {"coordinates": "inches"},
        {"thinking_budget": 64, "thinking": False},
        {"threads": 2, "server": "localhost"},
    ],
)
def test_bad_options_are_named(values):
    with pytest.raises(InputError, match=f"⟨{next(iter(values))}⟩"):
        ModelOptions(**values)
