"""What a pilot and a duel share: a person's run of trials, each a cue and then a search.

Each page goes on with a different key from the one before it (space starts, enter answers, c continues), so a held or
doubled key never spills over.
"""

import asyncio
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Center, VerticalScroll
from textual.content import Content as Words
from textual.screen import ModalScreen, Screen
from textual.widgets import Static

from fovtui.errors import FovtuiError
from fovtui.search.episode import MAX_FIXATIONS
from fovtui.study.participants import is_enrolled
from fovtui.study.records import Record
from fovtui.ui.widgets.aiming import AIMING_KEYS, LESSON_GOAL
from fovtui.ui.widgets.chrome import Dialog, TitleBar, explain, keys, plain
from fovtui.ui.widgets.search import SEARCH_HELP, PersonSearch, fits

if TYPE_CHECKING:
    from fovtui.ui.app import FovtuiApp

_SCROLLS = {"space": 1, "pagedown": 1, "pageup": -1, "down": 0.2, "up": -0.2}  # in pages
_LESSON = Words.from_markup(
    "Try it: to aim at the green ring, press [b $accent]e[/] and then [b $accent]z[/]. Try other keys too."
)
_LEARNED = Words.from_markup(
    "[$success]✓ You aim at the ring.[/] In a trial, [b $accent]space[/] would now look there."
)


class TooSmall(ModalScreen[None]):
    """Covers the scene until the window is large enough again."""

    def __init__(self, least: Callable[[], Sequence[int]]) -> None:
        """`least` is asked again on each change, since a smaller font needs more cells for the same scene."""
        super().__init__()
        self._least, self._text = least, Static(classes="centered")

    def compose(self) -> ComposeResult:
        yield self._text

    def on_resize(self) -> None:
        least = self._least()
        self._text.update("Enlarge the window to {}x{}, or quit with ctrl+c.".format(*least))
        if fits(self.app.size, least) and self.is_active:
            self.dismiss()


class SessionScreen(Screen[None]):
    HELP: ClassVar[Any] = SEARCH_HELP + "\n\nEscape leaves. Finished trials are already saved."
    PALETTE = False
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "leave", "leave")]
    app: "FovtuiApp"

    def __init__(self, name: str) -> None:
        super().__init__()
        self.least_size: Sequence[int] = (60, 14)
        self.bar, self.search = TitleBar(name), PersonSearch()
        self.heading, self.hints = Static(classes="line centered"), Static(id="hints", classes="line")
        self._page, self._text = VerticalScroll(id="page", can_focus=False), Static()
        self._teaching = False
        self._offered: dict[str, str] = {}  # the keys that go on, with what they do
        self._pressed: asyncio.Queue[str] = asyncio.Queue()

    def compose(self) -> ComposeResult:
        yield self.bar
        yield self.heading
        yield self.search
        yield from self.extras()
        with self._page, Center():
            yield self._text
        yield self.hints

    def extras(self) -> ComposeResult:
        return ()

    async def conduct(self) -> None:
        raise NotImplementedError

    def on_mount(self) -> None:
        async def conduct() -> None:
            try:
                await self.conduct()
            except FovtuiError as error:
                await self.page(plain(explain(error), "$error"), escape="leave")
            await self.app.action_back()

        for name in "scroll_y", "virtual_size":
            self.watch(self._page, name, self._scrolled, init=False)
        self.call_after_refresh(self.run_worker, conduct)

    def on_resize(self) -> None:
        self.check_size()

    def on_screen_suspend(self) -> None:
        self.search.stop_clock()

    def on_screen_resume(self) -> None:
        self.search.restart_clock()
        self.check_size()

    def _least_window(self) -> Sequence[int]:
        return [max(sides) for sides in zip(self.least_size, self.search.hold_size(), strict=True)]

    def check_size(self) -> None:
        if not fits(self.app.size, self._least_window()) and self.is_active:
            self.app.push_screen(TooSmall(self._least_window))

    def hint(self, words: Words) -> None:
        self.hints.update(Words("   ").join([words, keys(**{"?": "help"})]), layout=False)

    async def wait_for(self, **actions: str) -> str:
        """Wait for one of these keys, and return it."""
        self._offered = actions
        self._offer()
        return await self._pressed.get()

    @property
    def _more_to_read(self) -> bool:
        return self._page.display and self._page.scroll_y < self._page.max_scroll_y

    def _scrolled(self) -> None:
        self.call_after_refresh(self._offer)

    def _offer(self) -> None:
        """A page goes on only from its end: nobody can agree to what they were never shown."""
        offered = {key.replace("escape", "esc"): action for key, action in self._offered.items()}
        if offered:
            self.hint(keys(space="read on", esc=offered.get("esc", "leave")) if self._more_to_read else keys(**offered))

    def show_page(self, text: Words) -> None:
        self._page.display, self._offered = True, {}
        self._text.update(text)
        self._text.set_class(len(text) < 120, "centered")
        self._page.scroll_home(animate=False)
        self.heading.update("", layout=False)
        self.hint(Words())

    def hide_page(self) -> None:
        self._page.display = False

    async def page(self, text: Words, **actions: str) -> str:
        self.search.hide()
        self.show_page(text)
        await self.settled()
        return await self.wait_for(**actions)

    async def instruct(self, participant: str, task: str) -> None:
        """The task and the keys, and for someone new to the study a picture on which to try aiming."""
        words = plain(task + "\n\n") + SEARCH_HELP
        if self.app.terminal.display == "half-cells":
            words += "\n\nThe scene is coarse, so the picture beside it magnifies where you look."
        await self.page(words, c="continue")
        if is_enrolled(self.app.study, participant):
            return
        self.hide_page()
        self.heading.update(_LESSON, layout=False)
        await self.settled()
        await self.search.teach()
        self._teaching = True
        await self.wait_for(enter="go on")
        self._teaching = False
        self.search.hide()

    async def _teach(self, key: str) -> None:
        await self.search.teach(key)
        if self._teaching:
            self.heading.update(
                _LEARNED if self.search.aim.point.degrees_to(LESSON_GOAL) < 2 else _LESSON, layout=False
            )

    async def cue(self, record: Record, note: str = "") -> None:
        """Name the target, and prepare the scene until the person is ready."""
        target = Words.assemble("Find: ", plain(record.trial.target, "bold $accent"))
        self.show_page(Words.assemble(target, "\n\n", plain(note or "It may or may not be there.", "$text-muted")))
        # The key is taken from the first moment, so how long a scene takes to prepare does not show.
        ready = asyncio.ensure_future(self.wait_for(space="start", escape="leave"))
        try:
            await self.search.prepare(record)
            await ready
        finally:
            ready.cancel()
        self.heading.update(target, layout=False)

    async def trial(self) -> Record:
        self.hide_page()
        await self.settled()
        record = await self.search.run()
        if record.episode.outcome == "cap":
            # The person may still be pressing space, which would start the next trial.
            why = "Time is up." if record.episode.reason else f"A trial ends after {MAX_FIXATIONS} looks."
            await self.page(plain(why), enter="continue")
            self.hide_page()
            await self.settled()
        return record

    async def settled(self) -> None:
        """Wait until the layout and the screen have caught up."""
        done = asyncio.Event()
        self.call_after_refresh(done.set)
        await done.wait()

    def on_person_search_prompt(self, event: PersonSearch.Prompt) -> None:
        self.hint(event.words)

    def on_key(self, event: events.Key) -> None:
        key = event.key.lower().removeprefix("shift+")  # Caps Lock must not strand anyone.
        if key in self._offered and key != "escape" and not self._more_to_read:
            event.stop()  # The screen below must not get the key that closes this one.
            self._offered = {}
            self._pressed.put_nowait(key)
        elif key in _SCROLLS and self._page.display:
            lines = int(_SCROLLS[key] * (self._page.size.height - 2))
            self._page.scroll_relative(y=lines, animate=False, immediate=True)
        elif self._teaching and key in AIMING_KEYS:
            self.run_worker(self._teach(key))
        else:
            self.search.press(key, event.time)

    async def action_leave(self) -> None:
        async def answered(yes: bool | None) -> None:
            if yes:
                await self.app.action_back()

        if self.search.under_way:
            text = "This trial will be lost, since you have seen its picture. Everything before it is saved."
            self.app.push_screen(Dialog("Leave?", text, confirm="leave"), answered)
        else:
            await self.app.action_back()
