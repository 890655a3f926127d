"""What really reaches a terminal."""

import base64
import os
import random
import re
import signal
import sqlite3
import time
import zlib
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from textual.geometry import Offset, Region

from fovtui.search.marks import FRAME
from fovtui.ui.graphics import escapes
from fovtui.ui.graphics.raster import fit
from tests.support.terminal import GRAPHICS, Terminal, termios

KILLS = int(os.environ.get("FOVTUI_KILLS", "2"))


def decode_sixel(text):
    header = re.match(r'\x1bP0;1;0q"1;1;(\d+);(\d+)(?:#\d+;2;\d+;\d+;\d+)*', text)
    pixels, x, y, color = np.full((int(header[2]), int(header[1])), -1), 0, 0, None
    for select, repeat, char in re.findall(r"#(\d+)|(?:!(\d+))?([-$?-~])", text[header.end() : -2]):
        if select:
            color = int(select)
        elif char in "$-":
            x, y = 0, y + 6 * (char == "-")
        else:
            for row in (row for row in range(6) if ord(char) - 63 >> row & 1):
                pixels[y + row, x : x + int(repeat or 1)] = color
            x += int(repeat or 1)
    return pixels


@given(st.integers(1, 1000), st.integers(1, 20), st.sampled_from([1, 2, 256]), st.integers(0, 99))
def test_sixel_decodes_to_the_same_pixels(width, height, colors, seed):
    pixels = np.random.default_rng(seed).integers(256 - colors, 256, (height, width // 5 + 1), np.uint8)
    image = Image.fromarray(pixels.repeat(5, 1)[:, :width]).convert("P")
    assert (decode_sixel(escapes.encode_sixel(image)) == np.asarray(image)).all()


@given(st.integers(20, 400), st.integers(10, 120), st.integers(6, 16), st.floats(1.8, 2.4))
def test_a_picture_fits_its_room_and_keeps_its_shape(columns, rows, width, tallness):
    room, cell = Region(3, 2, columns, rows), (width, round(width * tallness))
    region = fit(FRAME, room, cell)
    assert room.contains_region(region)
    assert abs(region.width - region.height * cell[1] * 1.6 / cell[0]) <= 0.51


def test_no_sixel_tile_is_longer_than_tmux_takes_and_together_they_are_the_whole_picture():
    pixels = np.random.default_rng(0).integers(0, 256, (9 * 34, 62 * 16), np.uint8)
    image = Image.fromarray(pixels).convert("P")
    assert len(escapes.encode_sixel(image)) > 2**20
    tiles = re.findall(r"\x1b\[(\d+);1H(\x1bP.*?\x1b\\)", escapes.sixel(image, Offset(0, 0), (16, 34)))
    assert max(len(tile) for _, tile in tiles) < 2**20
    assert [int(row) for row, _ in tiles] == [1, 5]
    assert (np.vstack([decode_sixel(tile) for _, tile in tiles]) == pixels).all()


def test_slow_answers_are_heard_and_neither_late_ones_nor_stray_bytes_are_keys(tmp_path):
    with Terminal("play", "--participant", "P1", cwd=tmp_path, graphics="sixel", delay=0.3) as terminal:
        terminal.expect("c continue")
        for stray in b"\x1b[M#\x8c*", b"\xe9", b"\x1b[?62;4c\x1b[6;17;8t\x1b_Gi=1;OK\x1b\\":
            terminal.press(stray)
            terminal.drain(0.2)
        assert "c continue" in terminal.text and "Escape leaves" not in terminal.text
        terminal.press("\x1b")
        assert terminal.wait() == 0
        assert "in graphics" in terminal.text


@pytest.mark.parametrize(("features", "renderer"), [("256,RGB", "half-cells"), ("256,sixel", "sixel")])
def test_tmux_is_asked_whether_the_terminal_around_it_has_sixel(tmp_path, features, renderer):
    (tmp_path / "tmux").write_text(f'#!/bin/sh\n[ "$3" = "#{{client_termfeatures}}" ] && echo {features}\n')
    (tmp_path / "tmux").chmod(0o755)
    program = "-c", "from fovtui.ui.graphics.terminal import detect; print(detect().renderer)"
    env = {"TMUX": "1", "PATH": str(tmp_path)}
    with Terminal(cwd=tmp_path, graphics="sixel", env=env, program=program) as terminal:
        assert terminal.wait() == 0
        assert terminal.text.split() == [renderer]


@pytest.mark.parametrize("where", ["textual._xterm_parser.XTermParser.feed", "fovtui.ui.app.FovtuiApp.action_help"])
def test_a_crash_of_the_app_exits_with_1(tmp_path, where):
    broken = f"import fovtui.cli, fovtui.ui.app, textual._xterm_parser; {where} = lambda *_: 1 / 0; fovtui.cli.main()"
    terminal = Terminal("play", "--participant", "P1", cwd=tmp_path, program=("-c", broken))
    terminal.expect("c continue")
    terminal.press("?")
    assert terminal.wait() == 1
    assert b"ZeroDivisionError" in terminal.output


def first_trial(terminal):
    terminal.expect("c continue")
    newcomer = "Welcome back" not in terminal.text
    terminal.press("c")
    if newcomer:
        terminal.expect("enter go on")
        terminal.press("\r")
    terminal.expect("space start")
    terminal.press(" ")
    terminal.expect("space look")
    terminal.drain()


def stored(folder, sql):
    with closing(sqlite3.connect(folder / "fovtui.db")) as db:
        return db.execute(sql).fetchall()


@pytest.mark.parametrize(
    ("graphics", "sign"), [("half-cells", "▄\x1b[48;".encode()), ("sixel", b"\x1bP0"), ("kitty", b"\x1b_Ga=T")]
)
def test_aiming_sends_a_patch_and_a_look_one_synchronised_frame(tmp_path, graphics, sign):
    arguments = "play", "--participant", "P1", "--condition", "geisler-perry"
    with Terminal(*arguments, cwd=tmp_path, graphics=graphics, size=(100, 30), env={"NO_COLOR": "1"}) as terminal:
        first_trial(terminal)
        terminal.press("e")
        patch = terminal.drain(0.5)
        terminal.press(" ")
        frame = terminal.drain(0.7)
        assert sign in patch
        assert len(patch) < len(frame) / 2
        [synchronised] = re.findall(rb"\x1b\[\?2026h.*?\x1b\[\?2026l", frame, re.DOTALL)
        assert synchronised.count(sign) == frame.count(sign)
        if graphics == "kitty":
            chunks = re.findall(rb"m=[01];([^\x1b]*)", frame)
            pixels = np.frombuffer(zlib.decompress(base64.b64decode(b"".join(chunks))), np.uint8).reshape(-1, 3)
            assert np.ptp(pixels, axis=1).mean() > 20, "NO_COLOR must not grey the stimulus"

        terminal.press("?")
        terminal.expect("Escape leaves")
        assert sign not in terminal.drain()
        terminal.press("\x1b")
        assert len(terminal.drain(0.7)) > len(frame) / 2

        for size in (20, 5), (120, 36):
            terminal.resize(*size)
            redrawn = terminal.drain(0.7)
        assert sign in redrawn
        terminal.press("\x03")
        assert terminal.wait() == 130
        assert termios.tcgetattr(terminal.child.child_fd)[3] & termios.ECHO
        assert b"\x1b[?1049l" in GRAPHICS.sub(b"", terminal.output)
    assert stored(tmp_path, "SELECT facts ->> 'renderer' FROM provenances") == [(graphics,)]


def test_a_local_kitty_is_handed_the_pixels_in_a_file(tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    (tmp_path / "study.toml").write_text('conditions = ["sharp"]\n[pilot]\nscene-width = 800\n')
    arguments = "play", "--participant", "P1", "--design", "study.toml", "--condition", "crop"
    with Terminal(*arguments, cwd=tmp_path, graphics="kitty-local", env={"TMPDIR": str(temporary)}) as terminal:
        first_trial(terminal)
    width, height = map(int, re.findall(rb"a=T,f=24,s=(\d+),v=(\d+)", terminal.output)[-1])
    assert Image.frombytes("RGB", (width, height), terminal.files[-1]).getpixel((0, 0)) == (128, 128, 128)
    assert width == pytest.approx(800, abs=14)
    assert not list(temporary.iterdir())


def test_killing_a_session_loses_at_most_the_trial_in_hand(tmp_path):
    moments, before = random.Random(0), set()
    for number, stop in enumerate([signal.SIGHUP] + [signal.SIGKILL] * KILLS):
        who = f"P{number // 6}"  # Nobody runs out of trials.
        with Terminal("play", "--participant", who, "--condition", "crop", cwd=tmp_path, size=(80, 24)) as terminal:
            first_trial(terminal)
            deadline = time.monotonic() + moments.uniform(0.1, 1.8)
            while time.monotonic() < deadline:
                terminal.press(moments.choice(["n\r", "c ", "q ", "e "]))
                terminal.read(0.03)
            terminal.child.kill(stop)
            terminal.wait()
        now = set(stored(tmp_path, "SELECT id, rater, trial_id, role, outcome FROM episodes"))
        assert now > before
        assert sum(outcome == "interrupted" for *_, outcome in now - before) <= 1
        assert len({(rater, trial) for _, rater, trial, *_ in now}) == len(now)
        reached = max(map(int, re.findall(rb"trial (\d+)/", terminal.output)), default=0)
        assert sum((rater, role) == (who, "measured") for _, rater, _, role, _ in now) >= reached - 1
        assert stored(tmp_path, "PRAGMA integrity_check") == [("ok",)]
        before = now


def test_doctor_draws_a_picture_and_gives_advice(tmp_path, cli):
    with Terminal("doctor", cwd=tmp_path, env={"TMUX": "1", "COLORTERM": ""}) as terminal:
        assert terminal.wait() == 0
        assert all(part in terminal.text for part in ("▄▄▄", "256 colours", "half-cells", "tmux"))
    assert "none: the screens need one" in cli("doctor").stdout


@pytest.mark.parametrize("command", [[], ["watch"], ["duel"], ["play", "--participant", "P1"]])
def test_screens_say_that_they_need_a_terminal(cli, tmp_path, command):
    assert "interactive terminal" in cli(*command, code=2).stderr
    assert not (tmp_path / "fovtui.db").exists()


def test_a_run_shows_its_progress_on_one_line_and_then_takes_it_away(tmp_path):
    with Terminal("run", "-m", "random", "--limit", 2, "--seeds", 1, cwd=tmp_path) as terminal:
        assert terminal.wait() == 0
        assert b" of 4 episodes" in terminal.output and " of 4 episodes" not in terminal.text
        assert "random: 4 episodes (" in terminal.text
