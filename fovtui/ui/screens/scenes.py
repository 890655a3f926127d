"""Choosing the scenes that Watch, duels and new designs use."""

import asyncio
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.screen import Screen
from textual.widgets import OptionList, Static

from fovtui.errors import FovtuiError
from fovtui.options import WatchOptions
from fovtui.search.marks import outline
from fovtui.stimuli.drawn.objects import OBJECTS
from fovtui.stimuli.images import open_scene
from fovtui.stimuli.sets import BUILT_IN, PAPER, SceneSet, load_set, sample_trial
from fovtui.study.participants import note_sighting
from fovtui.text import count, with_fields
from fovtui.ui.graphics.picture import PictureView
from fovtui.ui.graphics.raster import Layers
from fovtui.ui.screens.forms import notes
from fovtui.ui.widgets.chrome import Dialog, KeyBar, TitleBar, explain, keys, plain
from fovtui.ui.widgets.form import Field, FieldDialog

if TYPE_CHECKING:
    from fovtui.ui.app import FovtuiApp

_ABOUT = {
    OBJECTS: "Drawn everyday objects",
    "feature": "One feature: it pops out",
    "conjunction": "Two features combined",
    "t-among-l": "A T among Ls: slow and serial",
    PAPER: "The paper's photographs",
}
_OWN = replace(
    WatchOptions.declared()["scenes"],
    default=None,
    help="A CSV of labels, a labelling tool's export, a folder of pictures, or one picture.",
    unset="",
)


class ScenesScreen(Screen[None]):
    HELP = """\
The scenes that you choose here are the ones that Watch, duels, Run and a new pilot use. A drawn set is shown by a
picture that is not in it, so that looking spoils no trial.

| Key | Does |
|---|---|
| `enter` | Use these scenes |
| `o` | Open your own: a CSV, a labelling tool's export, a folder of pictures, or one picture |
| `t` | Keep only one target, or name the one to search for in pictures without labels |
"""
    CSS_PATH = "setup.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "use", "use", priority=True),
        Binding("o", "own", "your own", tooltip="open your own pictures"),
        Binding("t", "target", "target", tooltip="name a target"),
        Binding("escape,q", "app.back", "back"),
    ]
    app: "FovtuiApp"

    def __init__(self) -> None:
        super().__init__()
        self._specs: list[str] = list(BUILT_IN)
        self._values: dict[str, Any] = {}
        self._list, self._picture, self._about = OptionList(compact=True), PictureView(), Static(id="about")

    def compose(self) -> ComposeResult:
        yield TitleBar("scenes")
        yield Horizontal(self._list, self._picture, id="browser")
        yield self._about
        yield KeyBar()

    def on_mount(self) -> None:
        now = self.app.state.scenes
        self._values = {"target": now.target} if now and now.target else {}
        self._offer(now.spec if now else OBJECTS)

    def _offer(self, spec: str) -> None:
        self._specs += [] if spec in self._specs else [spec]
        self._list.set_options(
            plain(f" {each}", "bold") + plain(f"\n   {_ABOUT.get(each, 'Your own')}", "$text-muted")
            for each in self._specs
        )
        self._list.highlighted = self._specs.index(spec)

    async def _opened(self) -> SceneSet:
        return await asyncio.to_thread(load_set, self._specs[self._list.highlighted or 0], self._values.get("target"))

    @work(exclusive=True, group="preview")
    async def on_option_list_option_highlighted(self) -> None:
        app = self.app
        self._picture.clear()
        self._about.update("Opening…")
        try:
            scenes = await self._opened()
            trial = await asyncio.to_thread(sample_trial, scenes)
            scene = await asyncio.to_thread(open_scene, trial)
            if trial in scenes.trials:
                await asyncio.to_thread(note_sighting, app.study, app.state.participant, scene.key)
        except (FovtuiError, OSError) as error:
            self._about.update(plain(f"{explain(error)}   ", "$warning") + keys(t="target"))
            return
        targets, present = {each.target for each in scenes.trials}, sum(bool(each.present) for each in scenes.trials)
        facts = f"{scenes.name}: {count(len(scenes.trials), 'trial')}, {present:,} with the target"
        facts += f"; {count(len(targets), 'target')}. Here: "
        self._about.update(Content.assemble(plain(facts), plain(trial.target, "bold $accent"), notes(scenes.notes)))
        await app.show({self._picture: Layers(lambda: scene.frame, [outline(box) for box in trial.boxes])})

    def on_option_list_option_selected(self) -> None:
        self.action_use()

    @work(exclusive=True)
    async def action_use(self) -> None:
        app = self.app
        app.state.design(app.study)  # so that the choice replaces the scenes of the study's last run
        if corrected := await asyncio.to_thread(app.state.use_scenes, app.study, await self._opened()):
            await app.push_screen_wait(Dialog("Please note", with_fields(corrected)))
        app.state.trial = 0
        if self.is_active:
            await app.action_back()

    @work
    async def action_own(self) -> None:
        field = Field(_OWN, {})
        if await self.app.push_screen_wait(FieldDialog(field)) and field.value:
            self._offer(field.value)

    @work
    async def action_target(self) -> None:
        if await self.app.push_screen_wait(FieldDialog(Field(WatchOptions.declared()["target"], self._values))):
            self.on_option_list_option_highlighted()
