"""Setting up a pilot, and seeing who has taken part."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

from textual import work
from textual.binding import Binding, BindingType
from textual.content import Content

from fovtui.options import DEFAULT_PRACTICE, PilotOptions, as_list
from fovtui.protocols.pilot.design import (
    Asked,
    PilotDesign,
    fix_design,
    offers,
    planned_design,
    read_asked,
    stored_design,
)
from fovtui.study.participants import list_participants, participant_id
from fovtui.text import with_fields
from fovtui.ui.screens.forms import FILE_BINDINGS, FILE_KEYS, FORM_KEYS, DesignScreen, field_of, notes
from fovtui.ui.widgets.chrome import Ask, Dialog, keys, plain
from fovtui.ui.widgets.form import Field

if TYPE_CHECKING:
    from fovtui.ui.app import FovtuiApp


def _inherited(app: "FovtuiApp") -> dict[str, Any]:
    return {} if stored_design(app.study) else app.state.pilot_defaults(app.study)


def _as_fields(design: PilotDesign) -> dict[str, str]:
    """What the study's design has for each field."""
    return {
        "scenes": design.scenes,
        "condition": ", ".join(design.conditions),
        "trials": str(design.trials),
        "order": design.order,
        "practice": str(DEFAULT_PRACTICE if design.practice is None else design.practice),
        "time_limit": f"{design.time_limit:g}" if design.time_limit else "0, none",
        "instructions": "the study's text" if design.instructions else "–",
        "consent": "the study's text" if design.consent else "–",
        "scene_width": str(design.scene_width),
        "min_size": "{}x{}".format(*design.least_size),
        "graphics": design.display,
        "target": "as in the study",
    }


def _asked(app: "FovtuiApp") -> Asked:
    """The scenes that other screens use may start a pilot, or say where its pictures now are, but never change it."""
    asked = read_asked(_inherited(app) | app.state.design(app.study).pilot)
    stored, scenes = stored_design(app.study), app.state.scenes
    if stored and scenes and "scenes" not in asked and offers(scenes, stored):
        return asked | {"scenes": scenes}
    return asked


async def start_session(app: "FovtuiApp") -> None:
    """Ask who is to play, and begin. Call it in a worker."""
    from fovtui.ui.screens.play import PlayScreen

    study, display = app.study, app.terminal.display
    asked = await asyncio.to_thread(_asked, app)
    design = await asyncio.to_thread(planned_design, study, asked, display)
    text = f"The pilot: {design}."
    if not stored_design(study):
        text += " Its first session fixes this for the study; Pilot, on the home screen, has the choices."
    ask = Ask("Participant", f"{text}\n\nAn ID such as P01, not a name. The same ID resumes.")
    if typed := await app.push_screen_wait(ask):
        participant, told = participant_id(study, typed), list[str]()
        design = await asyncio.to_thread(fix_design, study, asked, display, told.append)
        for message in told:
            await app.push_screen_wait(Dialog("Please note", with_fields(message)))
        app.push_screen(PlayScreen(design, participant))


class PilotScreen(DesignScreen):
    HELP = f"""\
A pilot has one design for everyone, which its first participant fixes. Until then, change it here. In a design file,
it has the run's scenes and conditions unless you give it its own.

{FORM_KEYS}| `p` | Start or resume a participant's session |
{FILE_KEYS}"""
    ABOUT_THE_PILOT = True
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("p", "play", "play", tooltip="start a participant's session"),
        *FILE_BINDINGS,
    ]

    def __init__(self) -> None:
        super().__init__("pilot")

    def on_screen_resume(self) -> None:
        self.form.changed()

    def rows(self) -> Sequence[Field | str]:
        unset = {name: ", ".join(as_list(value)) for name, value in _inherited(self.app).items()}
        if stored := stored_design(self.app.study):
            unset = _as_fields(stored)
        values = self.draft.pilot
        # How pictures are drawn is settled when the app starts.
        options = [each for each in PilotOptions.declared().values() if each.name != "graphics" or each.name in values]
        return [field_of(replace(each, unset=unset.get(each.name, each.unset)), values) for each in options]

    async def summary(self) -> Content:
        app = self.app
        asked = await asyncio.to_thread(_asked, app)
        design = await asyncio.to_thread(planned_design, app.study, asked, app.terminal.display)
        everyone = await asyncio.to_thread(list_participants, app.study)
        done = [
            f"{person.id} {person.finished}/{design.trials}{' (excluded)' if person.excluded else ''}"
            for person in everyone
            if person.number is not None
        ]
        more = [
            *(asked["scenes"].notes if "scenes" in asked else ()),
            *([f"So far: {', '.join(done)}"] if done else []),
        ]
        return plain(f"{design}.   ") + keys(p="play") + notes(more)

    @work(exclusive=True)
    async def action_play(self) -> None:
        await start_session(self.app)
