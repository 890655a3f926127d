"""Reading the files that users bring, and writing files whole."""

import json
import os
import re
import secrets
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from fovtui.errors import InputError
from fovtui.text import count

MAX_JSON_BYTES = 1_000_000_000
_PROBLEMS_SHOWN = 100
_MARK = re.compile(r"\s*(\S)\s*")


def require_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")


def check_size(path: Path, limit: int) -> None:
    require_file(path)
    if (size := path.stat().st_size) > limit:
        raise InputError(
            f"{path} has {size / 1e6:,.1f} MB, and the limit for such a file is {limit / 1e6:,g} MB. Split it."
        )


def user_path(typed: str | Path) -> Path:
    """With `~` expanded. `Path.expanduser` would raise on a name that merely starts with one."""
    return Path(os.path.expanduser(typed))  # noqa: PTH111


def read_text(path: Path, limit: int) -> str:
    """A text file as editors and spreadsheets save it."""
    from bs4 import UnicodeDammit

    check_size(path, limit)
    data = path.read_bytes()
    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup if data else ""
    if text is None or "\0" in text:
        raise InputError(f"{path} is not plain text. Save it as text or CSV, in UTF-8.")
    return text


@contextmanager
def _json_text(path: Path) -> Iterator[str]:
    check_size(path, MAX_JSON_BYTES)
    try:
        with open_json(path) as file:
            yield file.read()
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from error
    except MemoryError as error:
        raise InputError(f"{path} does not fit in memory. Split it.") from error


def open_json(path: Path, errors: str = "strict") -> TextIO:
    with path.open("rb") as file:
        return path.open(encoding=json.detect_encoding(file.read(4)), errors=errors)


def read_json(path: Path, object_hook: Callable[[dict[str, Any]], Any] | None = None) -> Any:
    with _json_text(path) as text:
        return json.loads(text, object_hook=object_hook)


def read_json_list(path: Path) -> Iterator[Any]:
    """The items of a JSON list, one at a time. All at once, they take several times the file's size in memory."""
    decoder, at, expected = json.JSONDecoder(), 0, "["
    with _json_text(path) as text:
        if re.fullmatch(r"\s*\[\s*\]\s*", text):
            return
        while (mark := _MARK.match(text, at)) and mark[1] == expected:
            value, at = decoder.raw_decode(text, mark.end())
            expected = ","
            yield value
        if not (at and mark and mark[1] == "]" and mark.end() == len(text)):
            raise json.JSONDecodeError("Expecting a list's comma or bracket", text, at)


def refuse(path: Path, problems: Sequence[str]) -> None:
    """Report all that is wrong with a set at once, if anything is."""
    if problems:
        shown = [f"  {problem}" for problem in problems[:_PROBLEMS_SHOWN]]
        if len(problems) > len(shown):
            shown.append(f"  and {len(problems) - len(shown):,} more")
        raise InputError("\n".join([f"{path} has {count(len(problems), 'problem')}:", *shown]))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the file's place only once it is whole."""
    if path.exists() and not path.is_file():
        yield path  # a device or a pipe, which must not be replaced
        return
    final = path.resolve()
    draft = final.with_name(f".{secrets.token_hex(4)}.part{final.suffix}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if final.exists():
            draft.chmod(final.stat().st_mode)
        draft.replace(final)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = str(path)
        raise
    finally:
        if draft.exists():
            draft.unlink()


def bundled(folder: str) -> Path:
    package = Path(__file__).parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def locate(name: str, *folders: Path) -> Path:
    """The file that a set names, in the first folder that has it. Systems differ in how they store accented letters."""
    forms = [name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)]
    paths = [folder / form.replace("\\", "/") for folder in folders for form in dict.fromkeys(forms)]
    return next(filter(os.path.isfile, paths), paths[0])
