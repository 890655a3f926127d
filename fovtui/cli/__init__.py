"""The command line. Each command is a thin module that imports its heavy parts only when it runs."""

import importlib
import io
import sys
from collections.abc import Iterable

import typer

from fovtui.cli.options import refuse_repeats
from fovtui.cli.output import say
from fovtui.errors import Cancelled, FovtuiError

# Each command's module. It has either a function of that name, or a Typer group called `app`.
COMMANDS = {
    **dict.fromkeys(["watch", "play", "duel"], "screens"),
    **{name: name for name in ("participants", "check", "run", "groups", "report")},
    **dict.fromkeys(["import", "export", "glimpse"], "files"),
    "models": "models",
    "scenes": "scenes",
    "doctor": "screens",
}


def _needed(arguments: list[str]) -> Iterable[str]:
    """The commands that these arguments may reach. The home screen, which takes only its own options, needs none."""
    if arguments and arguments[0] in COMMANDS:
        return arguments[:1]
    return () if {*arguments[::2]} <= {"--study", "--scenes", "--target", "--graphics"} else COMMANDS


def build(commands: Iterable[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback(invoke_without_command=True)(importlib.import_module("fovtui.cli.commands.screens").home)
    for name in commands:
        module = importlib.import_module(f"fovtui.cli.commands.{COMMANDS[name]}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command(name)(getattr(module, "import_" if name == "import" else name))
    refuse_repeats(app)
    return app


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows gives pipes a narrow encoding, which has no δ.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")
    try:
        build(_needed(sys.argv[1:]))(prog_name="fovtui")
    except FovtuiError as error:
        say(f"fovtui: {error}")
        sys.exit(error.exit_code)
    except OSError as error:
        say(f"fovtui: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}")
        sys.exit(1)
    except (KeyboardInterrupt, Cancelled):
        sys.exit(130)
