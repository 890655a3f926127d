"""Text from users and models, made safe to show."""

import re
from collections.abc import Iterable

_SETTING = re.compile(r"⟨([a-z_]+?)_?⟩")
_VISIBLE = dict.fromkeys((*range(32), *range(127, 160), *range(55296, 57344)), "�")
_VISIBLE |= {ord("\n"): "\n", ord("\t"): " ", ord("\r"): ""}


def printable(text: str) -> str:
    r"""The text without anything that a terminal would obey or fail to encode.

    >>> printable("a\x1b[2Jb\n")
    'a�[2Jb\n'
    """
    return text.translate(_VISIBLE)


def count(number: int, noun: str) -> str:
    """
    >>> count(1, "trial"), count(1200, "episode")
    ('1 trial', '1,200 episodes')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    """
    >>> [duration(seconds) for seconds in (0.34, 42, 1000, 20_000, 400_000)]
    ['0.3 s', '42 s', '17 min', '5.6 hours', '4.6 days']
    """
    for unit, length, limit, decimals in ("s", 1, 10, 1), ("s", 1, 100, 0), ("min", 60, 100, 0), ("hours", 3600, 48, 1):
        if seconds < length * limit:
            return f"{seconds / length:.{decimals}f} {unit}"
    return f"{seconds / 86_400:,.1f} days"


def parse_size(text: str) -> tuple[int, int] | None:
    """A width and a height as people type them, or None.

    >>> parse_size("512x320"), parse_size(" 80 × 24"), parse_size("0x5")
    ((512, 320), (80, 24), None)
    """
    match = re.fullmatch(r"\s*0*([1-9][0-9]{0,4})\s*[xX×,]\s*0*([1-9][0-9]{0,4})\s*", text)
    return (int(match[1]), int(match[2])) if match else None


def storable(text: str) -> str:
    """Without lone surrogates, which UTF-8 cannot hold."""
    return text.encode(errors="replace").decode()


def with_flags(message: str) -> str:
    """A message for the command line. Code below it names a setting as ⟨name⟩, since the API has no flags.

    >>> with_flags("Raise ⟨max_tokens⟩, or pass ⟨memory⟩ 3.")
    'Raise --max-tokens, or pass --memory 3.'
    """
    return _SETTING.sub(lambda setting: "--" + setting[1].replace("_", "-"), message)


def with_fields(message: str) -> str:
    """A message for the app, where a setting is a field of a form. A command in backticks keeps its flags.

    >>> with_fields("Raise ⟨max_tokens⟩, or pass ⟨no_thinking⟩ or another ⟨study⟩. See `fovtui run ⟨model⟩ m`.")
    'Raise “max tokens”, or pass “thinking: no” or another --study. See `fovtui run --model m`.'
    """
    message = re.sub(r"`[^`]*`|⟨study⟩", lambda command: with_flags(command[0]), message)
    message = re.sub(r"⟨no_([a-z_]+)⟩", r"“\1: no”", message)
    return _SETTING.sub(lambda setting: f"“{setting[1].replace('_', ' ')}”", message)


def without_credentials(server: str) -> str:
    """
    >>> without_credentials("https://me:secret@lab:8000/v1?key=secret"), without_credentials("me:secret@lab")
    ('https://lab:8000/v1', 'lab')
    """
    return re.sub(r"^(\w+://)?.*@", r"\1", server.partition("?")[0])


def with_keys(message: str) -> str:
    """A message about a design file, which has keys where the command has flags."""
    return _SETTING.sub(lambda setting: f"`{setting[1].replace('_', '-')}`", message)


def with_arguments(message: str) -> str:
    """A message for a Python caller, who knows a setting as an argument."""
    return _SETTING.sub(r"`\1`", message)


def listed(names: Iterable[str], word: str = "and") -> str:
    """
    >>> listed("abca")
    'a, b and c'
    """
    *first, last = dict.fromkeys(names)
    return f"{', '.join(first)} {word} {last}" if first else last


def one_line(text: str) -> str:
    """A name from the study, fit for a cell or a legend."""
    return printable(text).replace("\n", " ")


def shortened(name: str, most: int) -> str:
    """Without its middle, since labels that begin alike differ at the end.

    >>> shortened("qwen3-vl-2b memory=3", 12)
    'qwen…emory=3'
    """
    name, head = one_line(name), most // 3
    return name if len(name) <= most else f"{name[:head]}…{name[head + 1 - most :]}"


def size_in_words(gigabytes: float) -> str:
    return f"{gigabytes:.1f} GB" if gigabytes >= 0.095 else f"{gigabytes * 1000:.0f} MB"
