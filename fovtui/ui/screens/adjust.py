"""Asking for one change to an episode's settings."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from fovtui.options import MODEL_OPTIONS, ModelOptions, Values
from fovtui.protocols.watch import Repeat
from fovtui.search.conditions import PAPER_CONDITIONS
from fovtui.searchers.identity import BUILT_IN_PROMPT
from fovtui.searchers.prompted.prompts import read_prompts
from fovtui.ui.widgets.chrome import Ask, Choose
from fovtui.ui.widgets.form import FieldDialog
from fovtui.ui.widgets.prompt_editor import PromptEditor

if TYPE_CHECKING:
    from fovtui.ui.app import FovtuiApp

from fovtui.ui.widgets.form import Field

NOTHING, ANOTHER_MODEL = "nothing", "model"


async def ask_condition(app: "FovtuiApp", current: str) -> str | None:
    names = list(dict.fromkeys([*PAPER_CONDITIONS, current]))
    notes = {"sharp": "no blur", "geisler-perry": "human acuity: barely visible", "crop": "nothing but the fovea"}
    notes |= {name: f"nothing beyond {name[5:]}°" for name in names if name.startswith("crop-")}
    shown = [f"{name:<15}{notes.get(name, f'{name[5:]} times that blur')}" for name in names]
    index = await app.push_screen_wait(Choose("Condition", shown, names.index(current)))
    return None if index is None else names[index]


async def ask_seed(app: "FovtuiApp", current: int) -> int | None:
    ask = Ask("Seed", "A whole number. The paper uses 0 to 4.", str(current + 1), r"[0-9]{0,9}")
    return int(text) if (text := await app.push_screen_wait(ask)) else None


async def ask_what(app: "FovtuiApp", title: str, settings: Mapping[str, str], first: Mapping[str, str]) -> str | None:
    """The name of the setting to change. `settings` are `main_settings`, and `first` are rows to put above them."""
    rows = dict(first)
    for name, value in settings.items():
        if name == "prompt":
            rows |= {"prompt": f"edit {value}", "prompt file": "use another"}
        elif name == "thinking":
            rows |= {"thinking": "turn it on" if value == "off" else "turn it off", "thinking budget": value}
        elif name in ("temperature", "memory", "condition", "seed"):
            rows[name] = value
    rows[ANOTHER_MODEL] = "choose another"
    index = await app.push_screen_wait(Choose(title, [f"{name:<17}{value}" for name, value in rows.items()], 0))
    return None if index is None else list(rows)[index]


async def _ask_options(app: "FovtuiApp", what: str, options: ModelOptions, thinks: bool) -> Values | None:
    if what == "thinking":
        return {"thinking": not thinks, "thinking_budget": None}
    if what == "prompt":
        path = await app.push_screen_wait(PromptEditor(options.prompt))
        return {"prompt": path} if path else None
    option = MODEL_OPTIONS["prompt" if what == "prompt file" else what.replace(" ", "_")]
    if what == "prompt file":
        option = replace(option, help="Its path. Leave it empty for the built-in prompt.", unset=BUILT_IN_PROMPT)
    field = Field(option, options.given)
    if not await app.push_screen_wait(FieldDialog(field)):
        return None
    changes = {option.name: field.values.get(option.name, option.default)}
    if what == "prompt file":
        read_prompts(field.value)
    return changes | {"thinking": True} if what == "thinking budget" else changes


async def ask_value(app: "FovtuiApp", what: str, now: Repeat, settings: Mapping[str, str]) -> Repeat | None:
    """The episode with this setting changed, or None if the user thought better of it."""
    if what == "condition":
        condition = await ask_condition(app, now.condition)
        return replace(now, condition=condition) if condition else None
    if what == "seed":
        seed = await ask_seed(app, now.seed)
        return None if seed is None else replace(now, seed=seed)
    if changes := await _ask_options(app, what, now.origin.options, thinks=settings.get("thinking") != "off"):
        return replace(now, origin=replace(now.origin, options=replace(now.origin.options, **changes)))
    return None
