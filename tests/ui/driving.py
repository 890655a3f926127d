"""Driving the app without a terminal."""

import asyncio
import time

from textual.widgets import Input, OptionList, Static

from fovtui.ui.app import AppState, FovtuiApp


def running(study, start, size=(120, 40), **state):
    return FovtuiApp(study, start, AppState(**state)).run_test(size=size)


def words(app):
    shown = [widget for widget in app.screen.query(Static) if all(node.display for node in widget.ancestors_with_self)]
    return "\n".join(str(widget.content) for widget in shown)


async def until(pilot, condition, timeout=60):
    """Wait for a text on screen, or for a function to hold."""
    deadline = time.monotonic() + timeout
    while not (condition in words(pilot.app) if isinstance(condition, str) else condition()):
        assert time.monotonic() < deadline, words(pilot.app)
        await asyncio.sleep(0.02)


async def glimpse_drawn(pilot):
    await until(pilot, lambda: pilot.app.screen.search.drawn_at)


async def pass_instructions(pilot):
    """As someone new to the study, who is also taught to aim."""
    await until(pilot, "c continue")
    await pilot.press("c")
    await until(pilot, "enter go on")
    await pilot.press("enter")


async def start_trial(pilot):
    await until(pilot, "space start")
    await pilot.press("space")
    await glimpse_drawn(pilot)


async def answer(pilot, text):
    """Replace the text in the dialog that is opening, and press enter."""
    await until(pilot, lambda: isinstance(pilot.app.focused, Input))
    pilot.app.focused.value = str(text)
    await pilot.press("enter")


async def change(pilot, name, text=None, keys=()):
    """Walk down a form to the next field of this name, and answer it with keys or a text."""
    screen = pilot.app.screen
    rows = screen.form.query_one(OptionList)
    for _ in range(rows.option_count):
        if screen.form.field.option.name != name:
            rows.action_cursor_down()
    assert screen.form.field.option.name == name
    await pilot.press("enter")
    if keys:
        await until(pilot, lambda: pilot.app.screen is not screen)
        await pilot.press(*keys)
    if text is not None:
        await answer(pilot, text)
