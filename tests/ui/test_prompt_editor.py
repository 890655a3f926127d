from dataclasses import replace

import pytest
from textual.screen import Screen
from textual.widgets import Input, TextArea

from fovtui.searchers.prompted.prompts import Prompts, read_prompts
from fovtui.ui.widgets.prompt_editor import PromptEditor
from tests.ui.driving import running, until


async def test_a_prompt_is_checked_and_saved_and_nothing_is_lost_unasked(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "careful.txt").write_text("mine")
    saved = []
    async with running(study, Screen, size=(80, 24)) as pilot:
        await pilot.app.push_screen(editor := PromptEditor(), saved.append)
        text = editor.query_one(TextArea)
        assert text.text == str(Prompts())
        await pilot.press("H", "i")
        assert text.text.startswith("[system]\nHi")
        text.text = "[turn]\nLook."
        await pilot.press("ctrl+s")
        await until(pilot, "never names the target")
        await pilot.press("escape")
        await until(pilot, "are not saved")
        await pilot.press("n")

        text.text, editor.query_one(Input).value = "[turn]\nLook for {target}.", "careful"
        await pilot.press("ctrl+s")
        await until(pilot, "careful.txt exists")
        await pilot.press("n")
        assert ((tmp_path / "careful.txt").read_text(), saved) == ("mine", [])
        await pilot.press("enter")
        await until(pilot, "careful.txt exists")
        await pilot.press("y")
        await until(pilot, lambda: saved)
        assert saved == [tmp_path / "careful.txt"]
        assert read_prompts(saved[0]) == replace(Prompts(), turn="Look for {target}.")

        await pilot.app.push_screen(editor := PromptEditor(saved[0]), saved.append)
        assert editor.query_one(TextArea).text == "[turn]\nLook for {target}."
        await pilot.press("escape")
        await until(pilot, lambda: saved[1:] == [None])


@pytest.mark.parametrize("size", [(80, 24), (160, 48)], ids=["80x24", "160x48"])
async def test_the_editor_as_it_opens(study, size, snap, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with running(study, Screen, size) as pilot:
        await pilot.app.push_screen(PromptEditor())
        await snap(pilot, "prompt-editor")
