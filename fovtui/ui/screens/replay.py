"""Replay: a stored episode, rebuilt from its fixations."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, ClassVar

from textual import work
from textual.binding import Binding, BindingType

from fovtui.formats.animation import backdrop, group_name, rater_name, save_gif
from fovtui.searchers.base import Origin
from fovtui.study.groups import stored_origin
from fovtui.study.read import record_by_id
from fovtui.study.records import Record
from fovtui.text import without_credentials
from fovtui.ui.screens.viewer import BACK, MORE_BINDINGS, VIEWER_KEYS, WALK_BINDINGS, WORDS, Viewer
from fovtui.ui.widgets.chrome import plain
from fovtui.ui.widgets.saving import save_as
from fovtui.ui.widgets.transcript import verdict_line


class ReplayScreen(Viewer):
    HELP = f"""\
A stored episode, glimpse by glimpse, with what the searcher said at each. Fixation 0 is the start. The blue ring is
where it chose to look next.

| Key | Does |
|---|---|
| `space` | The next glimpse, and from the last one the first |
| `n` `p` | The next or the previous episode of the list |
| `a` | Run it again in Watch, as it was or with one thing changed |
{VIEWER_KEYS}\
| `e` | Export it as an animated GIF |
"""
    BINDINGS: ClassVar[list[BindingType]] = [
        *WALK_BINDINGS,
        Binding("n", "turn(1)", "episode", key_display="n p", tooltip="next episode"),
        Binding("p", "turn(-1)", "previous episode", show=False),
        WORDS,
        Binding("a", "again", "again", tooltip="run it again, with one thing changed"),
        *MORE_BINDINGS,
        Binding("e", "export", "export GIF"),
        Binding("space", "step", "step", show=False),
        BACK,
    ]

    def __init__(self, record: Record, turn: Callable[[int], Awaitable[Record | None]] | None = None) -> None:
        """`turn` moves through the list that the episode is from, and gives None past its ends."""
        super().__init__("replay")
        self._listed, self._turn = record, turn
        self._lent: dict[str, Any] = {}  # the app's own choices, while Watch runs this episode again

    def on_mount(self) -> None:
        self._load()

    @work(group="load", exclusive=True)
    async def _load(self) -> None:
        study = self.app.study
        record = await asyncio.to_thread(record_by_id, study, self._listed.id) or self._listed
        scene, missing = await asyncio.to_thread(backdrop, study, record.trial)
        await self.open_record(record, scene)
        self.bar.set(f"{group_name(record)} · {rater_name(record)} · {record.trial.image}", f"episode {record.id}")
        self.status.set_class(bool(missing), "wrapped")
        self.status.update(verdict_line(record) + plain(f"  {missing}", "$text-muted"))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._turn is not None if action == "turn" else super().check_action(action, parameters)

    async def action_turn(self, by: int) -> None:
        assert self._turn
        if record := await self._turn(by):
            self._listed = record
            self._load()
        elif self.record:
            end = f"  This is the {'last' if by > 0 else 'first'} of the list."
            self.status.update(verdict_line(self.record) + plain(end, "$text-muted"))

    def action_step(self) -> None:
        if self.record:
            self.index = (self.index + 1) % len(self.record.episode.fixations)
            self.redraw()

    def action_export(self) -> None:
        if record := self.record:
            save_as(self, f"episode-{record.id}.gif", lambda path: save_gif(self.app.study, record, path))

    @work(group="again", exclusive=True)
    async def action_again(self) -> None:
        # These load the engines, which browsing does not need.
        from fovtui.protocols.watch import can_repeat, repeat_of
        from fovtui.ui.screens.adjust import ANOTHER_MODEL, NOTHING, ask_value, ask_what
        from fovtui.ui.screens.models import ModelsScreen
        from fovtui.ui.screens.watch import WatchScreen

        app, state, record = self.app, self.app.state, self.record
        if not (record and record.id):
            return
        if can_repeat(record.searcher):
            # The user's own address for the same server brings its password, and may be sent their key.
            server, stored = (
                state.server or state.options.server,
                stored_origin(app.study, record.searcher).get("server"),
            )
            own = {"server": server} if server and without_credentials(server) == stored else {}
            again = repeat_of(app.study, record.id, **own)
            where = f"on {stored}" if stored else "as it was"
            what = await ask_what(app, "Run it again, and change", self.settings, {NOTHING: f"run it {where}"})
        else:
            again = repeat_of(app.study, record.id, model="random")
            again, what = replace(again, origin=Origin(state.model or "", state.options)), ANOTHER_MODEL
        if not what:
            return
        if what not in (NOTHING, ANOTHER_MODEL):
            if not (changed := await ask_value(app, what, again, self.settings)):
                return
            again = changed
        options = again.origin.options
        if what == ANOTHER_MODEL and can_repeat(record.searcher):  # These belong to the weights.
            options = replace(options, coordinates=None, mmproj=None)
        ready = what != ANOTHER_MODEL and await app.host.retune(again.origin)

        wanted = {"scenes": again.scenes, "trial": 0, "condition": again.condition, "condition_chosen": True}
        wanted |= {
            "seed": again.seed,
            "model": again.origin.model or None,
            "options": options,
            "label": again.origin.label,
        }
        self._lent = {name: getattr(state, name) for name in wanted}
        vars(state).update(wanted)
        app.push_screen(WatchScreen() if ready else ModelsScreen(WatchScreen, ask=what == ANOTHER_MODEL))

    def on_screen_resume(self) -> None:
        if self.is_active:
            vars(self.app.state).update(self._lent)
            self._lent = {}
