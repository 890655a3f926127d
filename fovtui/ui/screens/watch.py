"""Watch: one model, one episode at a time, live."""

import asyncio
import threading
import time
from functools import partial
from typing import ClassVar

from textual import work
from textual.binding import Binding, BindingType

from fovtui.errors import FovtuiError
from fovtui.protocols.attempt import SearcherAttempt
from fovtui.protocols.watch import Repeat, watched_attempt
from fovtui.searchers.base import Origin
from fovtui.ui.screens.adjust import ANOTHER_MODEL, ask_condition, ask_seed, ask_value, ask_what
from fovtui.ui.screens.viewer import BACK, MORE_BINDINGS, VIEWER_KEYS, WALK_BINDINGS, WORDS, Viewer
from fovtui.ui.widgets.chrome import Choose, keys, plain
from fovtui.ui.widgets.transcript import LiveReply, verdict_line

# A searcher that answers at once is slowed to this, so that there is something to watch.
_LEAST_SECONDS = 0.7


class WatchScreen(Viewer):
    HELP = f"""\
After each glimpse the model gives a directive: **LOOK** (move the gaze), **FOUND** or **ABSENT**. If it gives none, it
is asked again with a *grammar*, which allows nothing else. Steps are saved as they happen.

A **guided** model writes nothing. Each step shows the words that it reads at the gaze, and its evidence that the target
is in the fovea. Past the threshold (`┃`), a fixed rule closes in. Otherwise it looks where the map glows.

| Key | Does |
|---|---|
| `space` | Take one step; after the end, go to the next trial |
| `r` | Run to the end, or pause after this step |
| `x` | Cancel the step in hand |
{VIEWER_KEYS}\
| `n` `p` `g` | Next trial, previous trial, or go to one |
| `a` | Adjust the prompt, the thinking, the temperature or the memory, and search this trial again |
| `c` `s` `m` | Change the condition, the seed or the model |
| `y` | Your turn: search this trial yourself |
| `ctrl+p` `esc` | List every command; go back |
"""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "step", "step", tooltip="take one step"),
        Binding("r", "run", "run", tooltip="run or pause"),
        Binding("x", "cancel", "cancel the step in hand", show=False),
        Binding("n", "turn(1)", "next", tooltip="next trial"),
        Binding("p", "turn(-1)", "previous trial", show=False),
        WORDS,
        Binding("a", "adjust", "adjust", tooltip="change the prompt, thinking or temperature"),
        *WALK_BINDINGS,
        *MORE_BINDINGS,
        Binding("c", "choose_condition", "condition", tooltip="change the condition"),
        Binding("s", "choose_seed", "seed", tooltip="change the seed"),
        Binding("m", "choose_model", "model", tooltip="change the model"),
        Binding("g", "choose_trial", "go to", tooltip="go to a trial"),
        Binding("y", "your_turn", "your turn", tooltip="search this trial yourself"),
        BACK,
    ]

    def __init__(self, *, running: bool = True) -> None:
        super().__init__("watch")
        self.attempt: SearcherAttempt | None = None
        self.running = running
        self._changing = False

    def on_mount(self) -> None:
        # Tokens are gathered and shown a few times a second: drawing each one would take a core from the model.
        self._ticker = self.set_interval(0.12, self._show_reply, pause=True)
        self.restart()

    def restart(self) -> None:
        self.attempt = None
        self._begin()

    @work(group="episode", exclusive=True)
    async def _begin(self) -> None:
        state, searcher = self.app.state, self.app.host.searcher
        assert searcher
        trials = state.scene_set().trials
        state.trial %= len(trials)
        self.bar.set(
            f"{searcher.identity.title} · {state.condition} · seed {state.seed}",
            f"trial {state.trial + 1}/{len(trials)}",
        )
        try:
            attempt = await asyncio.to_thread(
                watched_attempt,
                self.app.study,
                searcher,
                trials[state.trial],
                state.condition,
                state.seed,
            )
        except FovtuiError:
            self.close_record()
            self.status.update(plain("This trial cannot be opened.   ") + keys(n="next", p="previous", g="go to"))
            raise
        await self.open_record(attempt.record, attempt.scene)
        self.attempt = attempt
        self._show_status()
        if self.running:
            self._search()

    @work(group="episode", exclusive=True)
    async def _search(self) -> None:
        attempt = self.attempt
        assert attempt
        self.reply = reply = LiveReply()
        self._ticker.resume()

        def step(cancel: threading.Event) -> None:
            # A step that was cancelled too late may have been the last.
            if not attempt.episode.outcome:
                attempt.advance(reply.events.append, cancel)

        try:
            while True:
                reply.restart()
                start = time.monotonic()
                await self.app.host.run(step)
                if self.running:
                    await asyncio.sleep(start + _LEAST_SECONDS - time.monotonic())
                reply.restart()
                self._follow(attempt)
                if attempt.episode.outcome or not self.running:
                    break
        except Exception:
            self.running = False
            raise
        finally:
            if self.reply is reply and self.is_attached:
                self.reply = None
                self._ticker.pause()
                self.transcript.stream()
                if self.attempt is attempt:
                    self._follow(attempt)
                    self._show_status()

    def _follow(self, attempt: SearcherAttempt) -> None:
        """Move on to the newest glimpse, unless the user has walked back to an earlier one."""
        if self.record and self.index == len(self.record.episode.fixations) - 1:
            self.index = len(attempt.episode.fixations) - 1
        self.record = attempt.record
        self.redraw()

    def _show_reply(self) -> None:
        if self.reply and self.reply.catch_up():
            self.transcript.stream(self.reply.reasoning, self.reply.answer)
            self._show_status()

    def _show_status(self) -> None:
        if not self.attempt:
            return
        record, steps = self.attempt.record, self.attempt.episode.steps
        used = steps[-1].detail.get("context_used") if steps else None
        context = f" · context {used:.0%}" if used else ""
        if self._changing:
            doing = plain("changing the settings   ") + keys(x="cancel")
        elif self.reply:
            doing = plain(f"{self.reply}{context}{'' if self.running else ' · then pause'}   ") + keys(x="cancel")
        elif record.episode.outcome:
            kept = "" if record.id else "   (stored before)"
            doing = verdict_line(record) + "   " + keys(space="next") + plain(kept, "$text-muted")
        else:
            doing = plain(f"paused{context}   ") + keys(space="step", r="run")
        self.status.update(doing, layout=False)

    def _go(self, running: bool) -> None:
        self.running = running
        if self.attempt and self.attempt.episode.outcome and not self.reply:
            self.action_turn(1)
        elif self.attempt and not self.reply:
            self._search()
        self._show_status()

    def action_step(self) -> None:
        self._go(False)

    def action_run(self) -> None:
        self._go(not (self.running and self.reply))

    def action_cancel(self) -> None:
        self.running = False
        if self.attempt:
            self.workers.cancel_group(self, "episode")

    def action_turn(self, by: int) -> None:
        self.app.state.trial += by
        self.restart()

    def _change(self, setting: str, value: object) -> None:
        if value is not None:
            setattr(self.app.state, setting, value)
            self.restart()

    def action_choose_trial(self) -> None:
        trials = self.app.state.scene_set().trials
        names = [f"{number:>3}  {trial.target}  {trial.image}" for number, trial in enumerate(trials, 1)]
        self.app.push_screen(Choose("Trial", names, self.app.state.trial), partial(self._change, "trial"))

    @work(group="ask", exclusive=True)
    async def action_choose_condition(self) -> None:
        self._change("condition", await ask_condition(self.app, self.app.state.condition))

    @work(group="ask", exclusive=True)
    async def action_choose_seed(self) -> None:
        self._change("seed", await ask_seed(self.app, self.app.state.seed))

    @work(group="ask", exclusive=True)
    async def action_adjust(self) -> None:
        app = self.app
        origin = app.host.searcher and app.host.searcher.origin
        if not (origin and self.record):
            return
        now = Repeat(origin, self.record.trial, app.state.condition, app.state.seed)
        what = await ask_what(app, "Adjust", self.settings, {})
        if what == ANOTHER_MODEL:
            self.action_choose_model()
        elif what and (changed := await ask_value(app, what, now, self.settings)):
            if what in ("condition", "seed"):
                self._change(what, getattr(changed, what))
            else:
                self._take_up(changed.origin)

    @work(group="episode", exclusive=True)
    async def _take_up(self, origin: Origin) -> None:
        self._changing = True
        self._show_status()
        try:
            ready = await self.app.host.retune(origin)
        except FovtuiError:
            self.running = False
            raise
        finally:
            self._changing = False
            if self.is_attached:
                self._show_status()
        self.app.state.options = origin.options
        if ready:
            self.restart()
        else:
            self._load_model(ask=False)

    def action_choose_model(self) -> None:
        self._load_model(ask=True)

    def _load_model(self, *, ask: bool) -> None:
        from fovtui.ui.screens.models import ModelsScreen

        host, before, was_running = self.app.host, self.app.host.searcher, self.running

        def back(_: object) -> None:
            if not host.searcher:  # The model was deleted, or closed for another that then did not load.
                self.app.switch_screen(ModelsScreen(WatchScreen, ask=not self.app.state.model))
            elif host.searcher is not before:
                self.running = was_running
                self.restart()

        self.action_cancel()
        self.app.push_screen(ModelsScreen(None, ask=ask), back)

    def action_your_turn(self) -> None:
        from fovtui.ui.screens.duel import DuelScreen

        self.action_cancel()
        self.app.push_screen(DuelScreen(this_trial=True))
