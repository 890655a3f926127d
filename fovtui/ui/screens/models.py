"""Models: download, load and remove them, and set the options that Watch and duels use."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content
from textual.screen import Screen

from fovtui.engines.weights import library
from fovtui.errors import Cancelled, FovtuiError
from fovtui.options import ModelOptions
from fovtui.search.conditions import GUIDED_DEFAULT
from fovtui.searchers.base import Origin
from fovtui.text import size_in_words
from fovtui.ui.screens.forms import FORM_KEYS, FormScreen, model_fields
from fovtui.ui.screens.picker import Choice, ModelPicker
from fovtui.ui.widgets.chrome import Dialog, explain, keys, plain
from fovtui.ui.widgets.form import Field


class ModelsScreen(ModelPicker):
    HELP = f"""{ModelPicker.HELP}\
| `e` | Edit the model's options |
| `d` | Delete a downloaded model |
| `esc` | Stop a download, or go back |
"""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("e", "options", "options", tooltip="edit the model's options"),
        Binding("d", "delete", "delete"),
    ]

    def __init__(self, then: Callable[[], Screen[Any]] | None, *, ask: bool = True) -> None:
        """Once a model is loaded, goes on to `then` or back. Without `ask`, it loads the last one, or the only one."""
        super().__init__()
        self._then, self._ask = then, ask
        self._loading = False
        self._news: tuple[str, int, int | None] | None = None

    def begin(self) -> None:
        self.set_interval(0.1, self._show_progress)
        state, here = self.app.state, [choice for choice in self.choices if choice.installed]
        if not self._ask and state.model:
            self.list.visible = False
            self._load(state.model, lambda: state.options, state.label)
        elif not self._ask and len(here) == 1 and not state.server:
            self.list.visible = False
            self.use(here[0])
        else:
            super().begin()

    def _show_progress(self) -> None:
        if self._loading and self._news:
            label, done, total = self._news
            amount = f"  {done / 1e6:,.0f} of {total / 1e6:,.0f} MB" if total and total > 1e6 else ""
            self.message.update(plain(f"{label}{amount}   ") + keys(esc="stop"))
            self.bar.update(total=total, progress=done)
        self.bar.visible = bool(self._loading and self._news and self._news[2])

    def use(self, choice: Choice) -> None:
        state = self.app.state
        # As it is listed, or as the command line asked before a model was chosen. `g` gives one that is not listed.
        as_asked = state.options.guided and not state.model and (choice in self.choices or not choice.summary)
        guided = choice.guided or as_asked
        self._load(choice.spec, lambda: replace(state.options, guided=guided, server=choice.server))

    def _load(self, spec: str, chosen: Callable[[], ModelOptions], label: str | None = None) -> None:
        state = self.app.state

        def note(doing: str, done: int = 0, total: int | None = None) -> None:
            self._news = doing, done, total

        async def load() -> None:
            self._loading = True
            note(f"{spec}: opening")
            try:
                options = chosen()
                await self.app.host.open(
                    Origin(spec, options, label), note, lambda event: note(f"{spec}: {event.text}")
                )
            except Cancelled:
                self._loading = False
                return
            except (FovtuiError, OSError) as error:
                advice = "\nChoose another with its number, or edit the options with e."
                self._offer_again(plain(explain(error), "$error") + advice)
                return
            state.model, state.options, state.label = spec, options, label
            if options.guided and not state.condition_chosen:
                state.condition, state.condition_chosen = GUIDED_DEFAULT, True
            while not self.is_active:  # Help is open.
                await asyncio.sleep(0.1)
            if self._then:
                self.app.switch_screen(self._then())
            else:
                self.dismiss()

        self.run_worker(load(), exclusive=True)

    def _offer_again(self, message: Content) -> None:
        self._loading, self.list.visible = False, True
        self.list.focus()
        self.message.update(message)

    def action_options(self) -> None:
        if not self._loading:
            self.app.push_screen(OptionsScreen())

    def action_delete(self) -> None:
        choice, host = self.choices[self.list.highlighted or 0], self.app.host

        async def delete() -> None:
            if await self.app.push_screen_wait(Dialog("Delete?", f"The files of {choice.spec}.", confirm="delete")):
                if choice.spec == self.app.state.model:
                    await host.run(lambda _: host.unload())
                    self.app.state.model = None
                freed = await asyncio.to_thread(library.remove, choice.spec)
                self.list_models(tuple(each for each in self.choices if each.server))
                self.message.update(plain(f"Deleted {choice.spec}, which freed {size_in_words(freed / 1e9)}."))

        if choice.installed and not self._loading:
            self.run_worker(delete())

    async def action_leave(self) -> None:
        if self._loading:
            self.workers.cancel_node(self)
            self._offer_again(plain("Stopped. Choose a model:"))
        elif self._then:
            await self.app.action_back()
        else:
            self.dismiss()


class OptionsScreen(FormScreen):
    HELP = f"These options apply when a model is next chosen for Watch or a duel.\n\n{FORM_KEYS}"

    def __init__(self) -> None:
        super().__init__("model options")
        self._values = self.app.state.options.given
        # The picker sets these two with each choice.
        self._chosen = {name: self._values.pop(name) for name in ("guided", "server") if name in self._values}

    def rows(self) -> Sequence[Field | str]:
        return [field for field in model_fields(self._values) if field.option.name not in ("guided", "server")]

    async def summary(self) -> Content:
        state, options = self.app.state, ModelOptions(**self._values)
        try:
            state.options = replace(options, **self._chosen)
        except FovtuiError:  # They do not fit the last model, so Watch must ask for one.
            state.options, state.model = options, None
        return Content("They apply once you choose a model.   ") + keys(esc="back")
