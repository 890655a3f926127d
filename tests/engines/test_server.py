import base64
import json
import threading

import pytest
from PIL import Image

from fovtui.engines.base import ContextFull, EngineFault, Message, Picture, Request
from fovtui.engines.server import engine as server_module
from fovtui.engines.server.engine import ServerEngine
from fovtui.errors import Cancelled, FovtuiError, InputError
from tests.support.mock_server import PICTURE_TOKENS, MockServer, error, is_probe, pictures_in, stream, tokens_in

PICTURE = Picture(Image.new("RGB", (64, 40), "teal"))
TURN = Message("user", "Find the cup. " * 20, PICTURE)
ASK = Request((Message("system", "Search."), TURN), seed=7)
KEY = "sk-very-secret"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(server_module, "_FIRST_WAIT_S", 0.001)
    monkeypatch.delenv("FOVTUI_API_KEY", raising=False)
    with MockServer(lambda body: "ABSENT") as running:
        yield running


@pytest.fixture
def engine(server):
    engine = ServerEngine(server.url, "served", retries=2)
    yield engine
    engine.close()


def test_the_request_carries_the_sampling_and_a_jpeg(server, engine):
    engine.reply(Request((Message("user", 'a "b" %s \udcff', engine.picture(PICTURE.image)),), seed=7))
    (body,) = server.requests
    expected = {"seed": 7, "temperature": 0.6, "top_p": 0.95, "top_k": 20, "min_p": 0, "max_tokens": 512}
    assert {name: body[name] for name in expected} == expected
    assert body["chat_template_kwargs"] == {"enable_thinking": False} and body["reasoning_effort"] == "none"
    assert base64.b64decode(pictures_in(body["messages"])[0].partition(",")[2]) == PICTURE.jpeg
    assert body["messages"][0]["content"][1]["text"] == 'a "b" %s ?'
    assert engine.provenance["context_tokens"] == 32_768 and "as requested" in engine.provenance["settings"]


@pytest.mark.parametrize(
    "deltas",
    [
        [{"reasoning_content": "LOOK "}, {"reasoning_content": "no", "content": None}, "ABS", "ENT"],
        [{"reasoning": "LOOK no", "content": ""}, "ABSENT"],
        ["<thi", "nk>LOOK no</th", "ink>\nABSENT"],
        ["<|channel>thought\nLOOK no<channel|>ABSENT"],
    ],
    ids=["llama-server", "vllm and ollama", "no reasoning parser", "gemma"],
)
def test_reasoning_streams_apart_from_the_answer(server, engine, deltas):
    server.respond, events = lambda body: stream(body, *deltas), []
    reply = engine.reply(ASK, events.append)
    assert (reply.reasoning, reply.answer) == ("LOOK no", "ABSENT")
    assert ["".join(e.text for e in events if e.kind == kind) for kind in ("reasoning", "answer")] == [
        "LOOK no",
        "ABSENT",
    ]


@pytest.mark.parametrize(
    ("deltas", "finish", "answer"),
    [
        (["ABSENT\n</think>Hm"], "stop", "Hm"),
        (["ABSENT\nor not"], "length", ""),
        ([{"reasoning_content": "ABSENT"}], "length", ""),
    ],
)
def test_unmarked_or_unfinished_thinking_is_no_answer(server, engine, deltas, finish, answer):
    server.respond = lambda body: stream(body, *deltas, finish=finish)
    reply = engine.reply(Request(ASK.messages, thinking_budget=100))
    assert (reply.answer, reply.finish, server.requests[0]["max_tokens"]) == (answer, finish, 612)


def test_odd_bytes_and_a_server_that_does_not_stream(server, engine):
    whole = json.dumps({"choices": [{"message": {"content": "ABSENT \ud800"}, "finish_reason": "stop"}]}, indent=1)
    server.in_turn("a\u2028b\x85c\udcff", (200, {}, whole.encode()))
    assert [engine.reply(ASK).answer for _ in range(2)] == ["a\u2028b\x85c\ufffd", "ABSENT ?"]


def test_a_field_that_the_server_refuses_is_left_out_and_recorded(server, engine):
    server.respond = lambda body: error(400, "Unknown parameter: 'min_p'") if "min_p" in body else "ABSENT"
    assert engine.reply(ASK).answer == "ABSENT"
    server.requests.clear()
    assert engine.reply(ASK).answer == "ABSENT"
    assert (len(server.requests), engine.provenance["refused"]) == (1, ["min_p"])


def test_of_two_fields_refused_together_only_one_goes(server):
    both = error(400, "`temperature` and `top_p` cannot both be specified")
    server.respond = lambda body: both if {"temperature", "top_p"} <= body.keys() else "OK"
    assert ServerEngine(server.url, "served", usual=ASK).identity["not_applied"] == "top_p"


def test_a_server_with_one_temperature_can_still_be_asked_the_questions(server):
    server.respond = lambda body: "OK" if body.get("temperature", 1) == 1 else error(400, "Only the default.")
    engine = ServerEngine(server.url, "served", usual=Request(ASK.messages, temperature=1))
    assert (engine.reply(ASK).answer, engine.identity["not_applied"]) == ("OK", "temperature")


def test_a_setting_refused_later_stops_the_run(server):
    engine = ServerEngine(server.url, "served", usual=ASK)
    server.respond = lambda body: error(400, "No.") if "temperature" in body else "ABSENT"
    with pytest.raises(FovtuiError, match="took temperature before, but now refuses it") as stopped:
        engine.reply(ASK)
    assert not isinstance(stopped.value, EngineFault)


def test_a_refusal_that_no_field_explains_drops_none(server, engine):
    server.respond = lambda body: "OK" if is_probe(body) else error(400, "Unsafe seed of a picture")
    with pytest.raises(FovtuiError, match="refused the request"):
        engine.reply(ASK)
    assert engine.provenance["refused"] == []


def test_a_proxy_is_used_for_another_host(server, monkeypatch):
    for name in ("no_proxy", "NO_PROXY", "all_proxy", "ALL_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", server.url.removesuffix("/v1"))
    assert ServerEngine("http://models.invalid", "served").reply(ASK).answer == "ABSENT"
    assert {headers["Host"] for headers in server.headers} == {"models.invalid"}
    monkeypatch.setenv("http_proxy", server.url.replace("http", "ftp"))
    with pytest.raises(InputError, match="proxy variables"):
        ServerEngine("http://models.invalid", "served")


@pytest.mark.parametrize(
    "fault",
    [
        error(429, "slow down", Retry_After="0"),
        error(503, "loading"),
        (502, {}, b"<html>Bad Gateway</html>"),
        lambda body: stream(body, "FOUND: x=0.1, y=0.1", finish=None),
        lambda body: stream(body, "FOUND: x=0.1, y=0.1", finish="abort"),
        lambda body: (200, {"Content-Length": "9999"}, stream(body, "FOUND: x=0.1, y=0.1")[2]),
        (200, {}, b'data: {"choices": [{"delta": {"content": "FOUND\n'),
        (200, {}, b'data: {"error": {"code": 500, "message": "out of memory"}}\n\n'),
        (200, {}, b"data: [1]\n\n"),
    ],
)
def test_passing_faults_are_retried_and_never_read_as_answers(server, engine, fault):
    server.in_turn(fault, fault, "ABSENT")
    assert engine.reply(ASK).answer == "ABSENT"
    server.in_turn(fault)
    with pytest.raises(FovtuiError, match="is not answering") as stopped:
        engine.reply(ASK)
    assert not isinstance(stopped.value, EngineFault)


def test_silence_times_out_and_can_be_cancelled(server, engine):
    released, cancel = threading.Event(), threading.Event()
    server.in_turn(lambda body: released.wait() and "late", "ABSENT")
    assert ServerEngine(server.url, "served", timeout=0.5).reply(ASK).answer == "ABSENT"
    server.respond = lambda body: cancel.set() or (released.wait() and "late")
    with pytest.raises(Cancelled):
        engine.reply(ASK, cancel=cancel)
    released.set()


def test_one_conversation_that_a_healthy_server_chokes_on_fails_only_its_episode(server, engine):
    server.respond = lambda body: error(500, "failed to parse") if body["seed"] == 7 else "Hi"
    with pytest.raises(EngineFault, match="failed to parse"):
        engine.reply(ASK)


@pytest.mark.parametrize(
    ("response", "kind", "message"),
    [
        ((400, {}, b'{"error": {"type": "exceed_context_size_error", "message": "No room"}}'), ContextFull, "No room"),
        (error(400, "This model's maximum context length is 4096 tokens"), ContextFull, "4096"),
        (error(400, "At most 1 image(s) may be provided in one request."), FovtuiError, "--limit-mm-per-prompt"),
        (error(500, "image input is not supported - hint: mmproj"), FovtuiError, "takes no pictures"),
        (
            error(500, "The model produced output that does not match the expected peg-native format"),
            EngineFault,
            "could not read",
        ),
        (error(401, "no"), FovtuiError, "FOVTUI_API_KEY"),
        (lambda body: stream(body, *["x" * 100_000] * 30), EngineFault, "beyond the token limit"),
    ],
)
def test_lasting_faults_are_named_at_once(server, engine, response, kind, message):
    server.in_turn(response)
    with pytest.raises(FovtuiError, match=message) as raised:
        engine.reply(ASK)
    assert type(raised.value) is kind and len(server.requests) == (2 if kind is ContextFull else 1)


def converse(engine, turns, memory=99):
    said = []
    for turn in range(turns):
        shown = [Message("user", TURN.text, PICTURE if turn - index < memory else None) for index in range(turn + 1)]
        messages = [message for pair in zip(shown, [*said, None], strict=True) for message in pair if message]
        said.append(Message("assistant", engine.reply(Request((ASK.messages[0], *messages))).answer))


def last_picture_only(messages):
    return tokens_in(messages) - PICTURE_TOKENS * len(pictures_in(messages)[:-1])


@pytest.mark.parametrize(
    ("counted", "memory"),
    [
        (lambda m: tokens_in(m[:1] + m[1:][-5:]), 99),
        (lambda m: tokens_in(m[:1] + m[1:][-5:]), 2),
        (last_picture_only, 99),
    ],
)
def test_a_server_that_drops_earlier_glimpses_is_caught(server, engine, counted, memory):
    server.respond = lambda body: stream(body, "LOOK: x=0.1, y=0.1", tokens=counted(body["messages"]))
    with pytest.raises(FovtuiError, match=r"dropping earlier glimpses.*OLLAMA_CONTEXT_LENGTH"):
        converse(engine, 4, memory)


@pytest.mark.parametrize("memory", [99, 1, 3])
def test_an_honest_server_is_not_accused(server, engine, memory):
    server.in_turn("Well, " * 300, "Hm.")
    converse(engine, 6, memory)
    assert sum(not is_probe(body) for body in server.requests) == 6


def test_addresses_as_people_type_them(server):
    bare = server.url.removeprefix("http://").removesuffix("/v1")
    for typed in (bare, f"http://{bare}/", f"{server.url}/", f" {server.url}/chat/completions"):
        assert ServerEngine(typed, "served").provenance["server"] == server.url
    for typed in ("", "ftp://127.0.0.1", "http://", "http://127.0.0.1:port"):
        with pytest.raises(InputError, match="⟨server⟩ takes"):
            ServerEngine(typed, "served")
    with pytest.raises(InputError, match="It has: served"):
        ServerEngine(server.url, "another")
    with pytest.raises(FovtuiError, match="ends in /v1"):
        ServerEngine(f"http://{bare}/api", "served").reply(ASK)


def test_the_key_goes_only_to_the_address_given(server, monkeypatch):
    monkeypatch.setenv("FOVTUI_API_KEY", KEY)
    with MockServer() as elsewhere:
        monkeypatch.setenv("http_proxy", elsewhere.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        server.in_turn(f"Your key is {KEY}", error(402, f"bad {KEY[:-2]}..."), (307, {"Location": elsewhere.url}, b""))
        engine = ServerEngine(server.url, "served")
        assert KEY not in repr(engine.reply(ASK))
        for message in (r"bad \[hidden\]", "redirects"):
            with pytest.raises(FovtuiError, match=message):
                engine.reply(ASK)
        assert not elsewhere.headers
    assert {headers["Authorization"] for headers in server.headers} == {f"Bearer {KEY}"}


def test_a_stand_in_key_does_not_spoil_the_reply(server, monkeypatch):
    monkeypatch.setenv("FOVTUI_API_KEY", "x")
    server.in_turn("LOOK: x=0.1, y=0.2")
    assert ServerEngine(server.url, "served").reply(ASK).answer == "LOOK: x=0.1, y=0.2"


def test_credentials_in_the_address_are_used_but_never_shown(server):
    engine = ServerEngine(server.url.replace("//", f"//me:{KEY}@") + "?token=also-secret", "served")
    server.in_turn(error(400, f"{KEY} also-secret {server.headers[0]['Authorization']}"))
    with pytest.raises(FovtuiError, match=r"\[hidden\] \[hidden\] Basic \[hidden\]") as raised:
        engine.reply(ASK)
    assert "secret" not in f"{raised.value}{engine.provenance}{engine.identity}"
