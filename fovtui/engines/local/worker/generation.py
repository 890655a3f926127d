"""Writes one reply: the reasoning within its budget, then the answer within its grammar.

Tokens are chosen by llama.cpp's samplers, which are shown only the few that can be chosen.
"""

import codecs
import ctypes
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fovtui.engines.base import EngineFault, Request
from fovtui.engines.local.worker.job import Job
from fovtui.engines.local.worker.native import llama
from fovtui.engines.local.worker.template import Template, Vocabulary
from fovtui.engines.thinking import Splitter
from fovtui.errors import InputError

Tokens = NDArray[Any]

SAMPLERS = ("grammar", "top_k", "top_p", "min_p", "temperature")  # as llama-server applies them

NOT_A_NUMBER = "The model's output is not a number. Try another quantization, or ⟨gpu_layers⟩ 0."
_CANDIDATE = np.dtype([("id", np.int32), ("logit", np.float32), ("p", np.float32)])
_SHORTLIST = 512
_LONGEST_FORCED = 128


def _apply(sampler: Any, tokens: Tokens, logits: NDArray[np.float32] | float = 0.0) -> tuple[Any, int]:
    candidates = np.zeros(len(tokens), _CANDIDATE)
    candidates["id"], candidates["logit"] = tokens, logits
    array = llama.llama_token_data_array(candidates.ctypes.data_as(llama.llama_token_data_p), len(tokens), -1, False)
    llama.llama_sampler_apply(sampler, ctypes.byref(array))
    return candidates, array.selected


def _best(tokens: Tokens, logits: NDArray[np.float32], count: int) -> Tokens:
    return tokens[np.argpartition(logits[tokens], -count)[-count:]] if 0 < count < len(tokens) else tokens


class Grammar:
    """Trying a whole vocabulary takes longer than a small model takes for a token, so first bytes are tried first."""

    def __init__(self, handle: Any, vocabulary: Vocabulary) -> None:
        self._handle, self._vocabulary = handle, vocabulary
        self._endings = np.array(sorted(vocabulary.endings), np.int32)

    def accept(self, token: int) -> None:
        llama.llama_sampler_accept(self._handle, token)

    def candidates(self, logits: NDArray[np.float32], top_k: int) -> Tokens:
        """Allowed tokens, among them the `top_k` likeliest."""
        tokens = np.concatenate([self._endings, *map(self._vocabulary.starting_with, self._next_bytes())])
        if 0 < top_k <= _SHORTLIST < len(tokens) // 4:
            shortlist = self._allowed(_best(tokens, logits, _SHORTLIST))
            if len(shortlist) >= top_k:
                return shortlist
        return self._allowed(tokens)

    @property
    def finished(self) -> bool:
        return not self._next_bytes()

    def forced(self) -> list[int]:
        """The tokens of the text that must come next, short of any that could merge with what follows it."""
        vocabulary, text = self._vocabulary, b""
        with self._copy() as ahead:
            while len(text) < _LONGEST_FORCED and len(options := ahead._next_bytes()) == 1:
                if not options[0].isascii() or len(ahead._allowed(self._endings)):
                    break
                text += options[0]
                ahead.accept(int(vocabulary.starting_with(options[0])[0]))
        tokens = vocabulary.tokenize(text.decode())
        if b"".join(vocabulary.pieces[token] for token in tokens) != text:  # a tokeniser that adds a space
            return []
        with self._copy() as ahead:
            for at, token in enumerate(tokens):
                longer = any(
                    vocabulary.pieces[other] != text for other in ahead._allowed(vocabulary.starting_with(text))
                )
                if longer or token in vocabulary.control or token in vocabulary.endings:
                    return tokens[:at]
                ahead.accept(token)
                text = text[len(vocabulary.pieces[token]) :]
        return tokens

    def _allowed(self, tokens: Tokens) -> Tokens:
        candidates, _ = _apply(self._handle, tokens)
        return np.extract(np.isfinite(candidates["logit"]), tokens)

    def _next_bytes(self) -> list[bytes]:
        return sorted({self._vocabulary.pieces[token] for token in self._allowed(self._vocabulary.single_bytes)})

    @contextmanager
    def _copy(self) -> Iterator["Grammar"]:
        with _owned(llama.llama_sampler_clone(self._handle)) as handle:
            yield Grammar(handle, self._vocabulary)


class Sampler:
    def __init__(self, chain: Any, top_k: int, vocabulary: Vocabulary) -> None:
        self._chain, self._top_k = chain, top_k
        self._everything = np.delete(np.arange(vocabulary.size), vocabulary.suppressed)

    def sample(self, logits: NDArray[np.float32], grammar: Grammar | None) -> int:
        tokens = grammar.candidates(logits, self._top_k) if grammar else self._everything
        tokens = np.sort(_best(tokens, logits, self._top_k))
        if not len(tokens):
            raise EngineFault("The model has no token that the grammar allows.")
        if not np.isfinite(logits[tokens].max()):
            raise EngineFault(NOT_A_NUMBER)
        candidates, selected = _apply(self._chain, tokens, logits[tokens])
        return int(candidates["id"][selected])


@contextmanager
def sampler_for(request: Request, vocabulary: Vocabulary) -> Iterator[Sampler]:
    stages = [
        llama.llama_sampler_init_top_p(request.top_p, 1),
        llama.llama_sampler_init_min_p(request.min_p, 1),
        llama.llama_sampler_init_temp(request.temperature),  # 0 leaves only the likeliest
        llama.llama_sampler_init_dist(request.seed % llama.LLAMA_DEFAULT_SEED),  # which itself asks for a random one
    ]
    with _owned(llama.llama_sampler_chain_init(llama.llama_sampler_chain_default_params())) as chain:
        for stage in stages:
            llama.llama_sampler_chain_add(chain, stage)
        yield Sampler(chain, request.top_k, vocabulary)


@contextmanager
def grammar_for(request: Request, vocabulary: Vocabulary) -> Iterator[Grammar | None]:
    if not request.grammar:
        yield None
        return
    if not (handle := llama.llama_sampler_init_grammar(vocabulary.handle, request.grammar.encode(), b"root")):
        raise InputError("The grammar is not valid GBNF with a rule called root.")
    with _owned(handle):
        yield Grammar(handle, vocabulary)


@contextmanager
def _owned(sampler: Any) -> Iterator[Any]:
    try:
        yield sampler
    finally:
        llama.llama_sampler_free(sampler)


# Yields tokens to add to the conversation, is sent the logits that follow them, and returns why it ended.
Steps = Generator[Sequence[int], NDArray[np.float32], Literal["stop", "length"]]


class Generation:
    def __init__(self, request: Request, prompt_end: str, template: Template, vocabulary: Vocabulary, job: Job) -> None:
        self._request, self._template, self._vocabulary, self._job = request, template, vocabulary, job
        self._prompt_end = prompt_end
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unscored: list[int] = []  # written but not yet evaluated, so that a forced run costs one batch
        self._raw = bytearray()
        self._thought = self._answered = 0
        self.tokens = 0
        self.text = Splitter((template.tags,), thinking=prompt_end.rstrip().endswith(template.tags.opening))

    @property
    def raw(self) -> str:
        return self._raw.decode(errors="replace")

    def run(self, sampler: Sampler, grammar: Grammar | None) -> Steps:
        request, opening = self._request, self._template.tags.opening
        if grammar and request.thinking_budget > 0 and self._template.can_think and not self.text.thinking:
            # The grammar would keep the model from opening its reasoning itself.
            self._insert(opening if self._prompt_end.endswith("\n") else "\n" + opening)
        finish = yield from self._continue(sampler, grammar)
        self._job.tell(self.text.feed(self._decoder.decode(b"", final=True)) + self.text.flush())
        return finish

    def _continue(self, sampler: Sampler, grammar: Grammar | None) -> Steps:
        closing, tag = self._template.closing, self._template.tags.closing
        while True:
            self._job.check()
            thinking = self.text.thinking
            rules = None if thinking else grammar
            if thinking and self._thought >= self._request.thinking_budget:
                self._insert(closing)
                continue
            if rules:
                for token in rules.forced()[: max(0, self._request.max_tokens - self._answered)]:
                    self._choose(token, rules)
                if rules.finished:
                    return "stop"
            if not thinking and self._answered >= self._request.max_tokens:
                return "length"
            token = sampler.sample((yield self._unscored), rules)
            self._unscored = []
            if token not in self._vocabulary.endings:
                self._choose(token, rules)
                if grammar and thinking and not self.text.thinking:
                    self._insert(closing.removeprefix(tag))
            elif grammar and thinking:
                self._insert(closing)
            else:
                return "stop"

    def _choose(self, token: int, rules: Grammar | None) -> None:
        if rules:
            rules.accept(token)
        if self.text.thinking:
            self._thought += 1
        else:
            self._answered += 1
        self._add(token)

    def _insert(self, text: str) -> None:
        for token in self._vocabulary.tokenize(text):
            self._add(token)

    def _add(self, token: int) -> None:
        piece, tags = self._vocabulary.pieces[token], self._template.tags
        self._unscored.append(token)
        self._raw += piece
        self.tokens += 1
        if token not in self._vocabulary.control or piece in (tags.opening + tags.closing).encode():
            self._job.tell(self.text.feed(self._decoder.decode(piece)))
