"""A model's tokens, and a conversation as the text of its own chat template."""

import bisect
import ctypes
import re
from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from itertools import takewhile
from typing import Any, NoReturn

import jinja2
import numpy as np
from jinja2.sandbox import ImmutableSandboxedEnvironment

from fovtui.engines.local.process import KeyedMessage, PictureKey
from fovtui.engines.local.worker.native import llama
from fovtui.engines.thinking import KNOWN_TAGS
from fovtui.errors import InputError


class Vocabulary:
    def __init__(self, model: Any) -> None:
        self.handle = llama.llama_model_get_vocab(model)
        self.size: int = llama.llama_vocab_n_tokens(self.handle)
        buffer = ctypes.create_string_buffer(4096)
        self.pieces: list[bytes] = [
            ctypes.string_at(buffer, max(0, llama.llama_token_to_piece(self.handle, token, buffer, 4096, 0, True)))
            for token in range(self.size)
        ]
        attributes = np.array([llama.llama_vocab_get_attr(self.handle, token) for token in range(self.size)])
        hidden = llama.LLAMA_TOKEN_ATTR_CONTROL | llama.LLAMA_TOKEN_ATTR_UNKNOWN
        self.control = set(np.flatnonzero(attributes & hidden).tolist())
        self.added = set(np.flatnonzero(attributes & llama.LLAMA_TOKEN_ATTR_USER_DEFINED).tolist())
        self.endings = {token for token in range(self.size) if llama.llama_vocab_is_eog(self.handle, token)}
        count = ctypes.c_int32()
        suppressed = llama.llama_vocab_get_suppress_tokens(self.handle, ctypes.byref(count))
        self.suppressed: list[int] = suppressed[: count.value] if count.value else []
        plain = set(range(self.size)) - self.control - self.endings - set(self.suppressed)
        self._in_order = np.array(sorted(plain, key=lambda token: (self.pieces[token], token)), np.int32)
        self.single_bytes = np.array([token for token in self._in_order if len(self.pieces[token]) == 1], np.int32)
        self.starting_with = lru_cache(1024)(self._starting_with)

    def text(self, token: int) -> str:
        return self.pieces[token].decode(errors="replace") if token >= 0 else ""

    def _starting_with(self, prefix: bytes) -> np.ndarray[Any, np.dtype[np.int32]]:
        """The ordinary tokens that begin so."""

        def start(token: int) -> bytes:
            return self.pieces[token][: len(prefix)]

        order: Any = self._in_order
        return self._in_order[
            bisect.bisect_left(order, prefix, key=start) : bisect.bisect_right(order, prefix, key=start)
        ]

    def first_token(self, text: str) -> int:
        """The first that is more than white space."""
        tokens = self.tokenize(text)
        return next((token for token in tokens if self.pieces[token].strip()), tokens[0])

    def tokenize(self, text: str) -> list[int]:
        data = text.encode()
        tokens = (llama.llama_token * (len(data) + 8))()
        return list(tokens[: llama.llama_tokenize(self.handle, data, len(data), tokens, len(tokens), False, True)])


# Unicode noncharacters, which no real text holds. The rendering is tokenised in pieces, cut at both.
_PICTURE, _BREAK = "\ufdd0", "\ufdd1"
_UNSAFE = re.compile(f"[{_PICTURE}{_BREAK}\ud800-\udfff]")


class Template:
    def __init__(self, source: str, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        known = [tags for tags in KNOWN_TAGS if tags.closing in source or tags.opening in source]
        self.can_think, self.tags = bool(known), (known or KNOWN_TAGS)[0]
        # What the template puts between the reasoning and the answer.
        gap = re.search(re.escape(self.tags.closing) + r"(\\n\\n|\n\n)", source)
        self.closing = self.tags.closing + ("\n\n" if gap else "\n" if self.tags == KNOWN_TAGS[0] else "")
        used = (text for text in map(vocabulary.text, vocabulary.added) if text.strip() and text in source)
        reserved = {*map(vocabulary.text, vocabulary.control), *used, self.tags.closing}
        self._reserved = sorted(text for text in reserved if len(text) > 1)
        self._bos = vocabulary.text(llama.llama_vocab_bos(vocabulary.handle))
        self._template = _compile(source)
        self._in_parts = False
        # Some templates take a message only as a list of parts.
        self._in_parts = _PICTURE not in self._render([KeyedMessage("user", "Q", PictureKey("", 1, 1))], False)
        self.handovers = {thinking: self._handover(thinking) for thinking in (False, True)}

    def render(self, turns: Sequence[KeyedMessage], thinking: bool) -> list[str | PictureKey]:
        """The prompt, as texts to tokenise one by one, and pictures."""
        text, pictures = self._render(turns, thinking), [turn.picture for turn in turns if turn.picture]
        if text.count(_PICTURE) != len(pictures):
            raise InputError("The model's chat template drops pictures. Choose another edition of the model.")
        if llama.llama_vocab_get_add_bos(self._vocabulary.handle) and not text.startswith(self._bos):
            text = self._bos + text
        parts = filter(None, re.split(f"({_PICTURE})|{_BREAK}", text))
        return [pictures.pop(0) if part == _PICTURE else part for part in parts]

    def _render(self, turns: Sequence[KeyedMessage], thinking: bool) -> str:
        texts = [(_PICTURE if turn.picture else "") + self._plain(turn.text) for turn in turns]
        try:
            return self._template.render(
                messages=[
                    {"role": turn.role, "content": [{"type": "text", "text": text}] if self._in_parts else text}
                    for turn, text in zip(turns, texts, strict=True)
                ],
                add_generation_prompt=True,
                enable_thinking=thinking,
                bos_token=self._bos,
                eos_token=self._vocabulary.text(llama.llama_vocab_eos(self._vocabulary.handle)),
            )
        except Exception as error:  # the template is a program from the model's file
            raise InputError(f"The model's chat template refused the conversation: {error}") from None

    def _plain(self, text: str) -> str:
        """Breaks up what would be read as a template token, so that the model sees its letters."""
        text = _UNSAFE.sub("\ufffd", text)
        for token in self._reserved:
            while token in text:
                text = text.replace(token, token[0] + _BREAK + token[1:])
        return text

    def _handover(self, thinking: bool) -> list[int]:
        """The tokens from a user's message to the reply, as far as they stay when later turns are added."""
        question = [KeyedMessage("user", "Q")]
        renderings = [
            self._render(turns, thinking)
            for turns in (question, [*question, KeyedMessage("assistant", "A"), *question])
        ]
        pairs = zip(*map(self._vocabulary.tokenize, renderings), strict=False)
        lasting = [token for token, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]
        tokens = lasting[len(self._vocabulary.tokenize(renderings[0][: renderings[0].rfind("Q") + 1])) :]
        # Ordinary tokens at its start can merge with the message's last word.
        return tokens[next((at for at, token in enumerate(tokens) if token in self._vocabulary.control), 0) :]


def _compile(source: str) -> jinja2.Template:
    def refuse(message: str) -> NoReturn:
        raise jinja2.TemplateError(message)

    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    # A fixed day, since an episode must not depend on when it ran.
    environment.globals.update(raise_exception=refuse, strftime_now=date(2026, 1, 1).strftime)
    try:
        return environment.from_string(re.sub(r"{%-?\s*(end)?generation\s*-?%}", "", source))
    except jinja2.TemplateError as error:
        raise InputError(f"The model's chat template cannot be read: {error}. Choose another edition of it.") from None
