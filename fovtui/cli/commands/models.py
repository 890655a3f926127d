"""`fovtui models`: the catalog, and what is on this machine."""

import shlex
from typing import Annotated

import typer

from fovtui.cli.output import print_table, progress_display, say
from fovtui.search.conditions import GUIDED_DEFAULT
from fovtui.text import size_in_words

app = typer.Typer(help="List, download and remove models.")

ModelsArgument = Annotated[list[str], typer.Argument(metavar="MODEL...", help="A catalog name, or owner/repo[:QUANT].")]


@app.callback(invoke_without_command=True)
def default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_()


@app.command("list")
def list_() -> None:
    """Show the catalog and every model that is ready to run."""
    from fovtui.engines.weights import catalog, library
    from fovtui.searchers.registry import BASELINES

    here = {model.name: model for model in library.installed()}
    rows = [("MODEL", "SIZE", "MEMORY", "HERE", "NOTES")]
    for entry in catalog.entries():
        model, note = here.pop(entry.name, None), entry.summary
        if entry is catalog.recommended():
            note = f"Recommended. {note}"
        elif not entry.fits:
            note = f"Too large for this machine's main memory. {note}"
        size, memory = size_in_words((model or entry).size_gb), size_in_words(entry.memory_gb)
        rows.append((entry.name, size, memory, "yes" if model else "no", note))
    rows += [(model.name, size_in_words(model.size_gb), "", "yes", str(model.path)) for model in here.values()]
    rows += [(name, "", "", "yes", f"{kind.summary} Needs no download.") for name, kind in BASELINES.items()]
    print_table(rows, right=[1, 2])
    say("\nMEMORY is about what an episode of five glimpses takes. A longer one, or long thinking, takes more.")
    say(f"Download one with `fovtui models pull MODEL`, or put its GGUF files in\n{library.drop_folders()[-1]}")


@app.command()
def pull(models: ModelsArgument) -> None:
    """Download models, so that they run without a network."""
    from fovtui.engines.weights import gguf, library
    from fovtui.searchers.registry import BASELINES

    for spec in models:
        if spec in BASELINES:
            say(f"{spec} needs no download.")
            continue
        with progress_display() as progress:
            files = library.resolve(spec, progress=progress)
        gguf.file_identity(files)  # takes the checksums now, so that the first run need not
        guided = f" --guided --condition {GUIDED_DEFAULT}" if files.entry and files.entry.guided else ""
        say(f"{files.name} is ready. Try `fovtui watch --model {shlex.quote(spec)}{guided}`.")


@app.command()
def rm(models: ModelsArgument) -> None:
    """Delete downloaded models. Recorded episodes and your own GGUF files stay."""
    from fovtui.engines.weights import library
    from fovtui.searchers.registry import BASELINES

    for spec in models:
        if spec in BASELINES:
            say(f"{spec} is built in, and has no files.")
            continue
        say(f"Removed {spec}, which freed {size_in_words(library.remove(spec) / 1e9)}.")
