"""What this terminal and machine can do, and how to get more."""

import os
import platform
import shutil
import textwrap
from importlib.metadata import version

import psutil
from textual.geometry import Region

from fovtui.engines.machine import has_llama_cpp
from fovtui.engines.weights.library import drop_folders, installed
from fovtui.search.frame import CENTER
from fovtui.search.marks import FRAME
from fovtui.stimuli.drawn.objects import design
from fovtui.stimuli.images import open_scene
from fovtui.ui.graphics.raster import Layers, Raster, fit
from fovtui.ui.graphics.terminal import Terminal, in_tmux

_ROWS, _TEXT_ROWS = 12, 17


def sample_picture(terminal: Terminal) -> str:
    """Clears the screen and draws a glimpse at the top, the way the app would."""
    scene = open_scene(design(2, 32, 130, "doctor")[0].trial())
    columns, rows = shutil.get_terminal_size()
    room = fit(FRAME, Region(0, 0, columns, max(min(_ROWS, rows - _TEXT_ROWS), 1)), terminal.cell).reset_offset
    raster = Raster(Layers(lambda: scene.render("gist-16", CENTER)), room, terminal)
    # Scrolling makes room without losing what was on the screen.
    return (
        "\n" * rows + raster.sequence() + f"\x1b[{room.bottom + 1};1HAbove: drawn objects, sharp only in the middle.\n"
    )


def findings(terminal: Terminal | None) -> dict[str, str]:
    columns, rows = shutil.get_terminal_size()
    found = {"terminal": "none: the screens need one, but run, check, report, import and export do not"}
    if terminal:
        colors = "24-bit colour" if terminal.truecolor else "256 colours (dithered in half cells)"
        name = os.environ.get("TERM_PROGRAM") or os.environ.get("TERM", "unknown")
        found = {
            "terminal": f"{name}, {columns}x{rows} cells of {terminal.cell[0]}x{terminal.cell[1]} pixels, {colors}",
            "pictures": terminal.renderer,
        }
    memory = psutil.virtual_memory()
    llama = version("llama-cpp-python") if has_llama_cpp() else "not installed"
    return found | {
        "machine": f"{platform.system()} {platform.machine()}, {psutil.cpu_count(logical=False) or '?'} cores,"
        f" {memory.available / 1e9:.0f} of {memory.total / 1e9:.0f} GB free",
        "versions": f"fovtui {version('fovtui')}, llama-cpp-python {llama}, textual-image {version('textual-image')}",
        "models": ", ".join(model.name for model in installed()) or f"none; your own can go in {drop_folders()[-1]}",
    }


def advice(terminal: Terminal | None) -> list[str]:
    tips = []
    program = os.environ.get("TERM_PROGRAM", "")
    if terminal and terminal.display != "graphics":
        if in_tmux():
            tips.append(
                "tmux shows Sixel from version 3.4, if it was built with --enable-sixel and the outer terminal has it:"
                " if so, add `set -as terminal-features ',*:sixel'` to ~/.tmux.conf. Otherwise run fovtui outside tmux."
            )
        elif program == "vscode":
            tips.append("In VS Code, turn on the setting terminal.integrated.enableImages and open a new terminal.")
        else:
            tips.append(
                "For real pictures use kitty, Ghostty, WezTerm, iTerm2, Konsole, foot, Windows Terminal 1.22 or later,"
                " or `xterm -ti vt340 -xrm '*numColorRegisters:256'`. macOS Terminal and GNOME Terminal have none."
            )
        if "SSH_CONNECTION" in os.environ:
            tips.append(
                "Over ssh, your local terminal is what counts. A slow link can defeat detection:"
                " try --graphics sixel or --graphics kitty."
            )
        if not terminal.truecolor:
            tips.append("If this terminal has 24-bit colour, say so with `export COLORTERM=truecolor`.")
        tips.append("In half cells, a smaller font and a larger window give more detail.")
    elif terminal:
        tips.append(
            "No picture above, or a garbled one? Pass --graphics half-cells, or set FOVTUI_GRAPHICS=half-cells."
        )
    tips.append("`fovtui check MODEL` tells whether a model can do the task here, on which device, and how fast.")
    return [textwrap.fill(tip, min(shutil.get_terminal_size().columns, 100), break_on_hyphens=False) for tip in tips]
