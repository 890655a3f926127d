"""`scenes pull paper`, against made-up archives of the official layout on a loopback server."""

import contextlib
import hashlib
import io
import json
import random
import re
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image

from fovtui.errors import FovtuiError
from fovtui.formats.coco_search18 import archives
from fovtui.formats.coco_search18.pull import pull_paper
from fovtui.formats.coco_search18.reference import adopt_reference, with_reference
from fovtui.reporting.report import build_report
from fovtui.stimuli import paper
from fovtui.stimuli.images import find_picture, open_scene
from fovtui.stimuli.sets import load_set, named_trials
from fovtui.stimuli.trial import Trial
from fovtui.study.filters import count_episodes
from fovtui.study.searchers import searcher_labels
from fovtui.study.write import add_records
from tests.support.exchange import import_files, record, save, scanpath

TP, TA = (archives.PICTURES[present].name for present in (True, False))
FIXATIONS = archives.SCANPATHS[True].name


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


@pytest.fixture(scope="module")
def files():
    picture, made = io.BytesIO(), {}
    Image.new("RGB", (16, 10), "red").save(picture, "JPEG")
    for present, folder in (True, "images"), (False, "coco_search18_images_TA"):
        trials = [trial for trial in named_trials("paper") if trial.present == present]
        names = [f"{trial.target.replace(' ', '_')}/{trial.image}" for trial in trials]
        traps = {f"{place}/{names[0]}": b"not a picture" for place in ("../../..", "/tmp", "__MACOSX")}
        unwanted = {f"{folder}/cup/other.jpg": random.Random(0).randbytes(2_000_000)}
        made[archives.PICTURES[present].name] = zipped(
            traps | unwanted | {f"{folder}/{name}": picture.getvalue() for name in names}
        )
        condition = "present" if present else "absent"
        paths = [scanpath(name=t.image, task=t.target, condition=condition, subject=s) for t in trials for s in (1, 2)]
        text = json.dumps([*paths, scanpath()]).encode()
        splits = {f"coco_search18_fixations_TP_validation_split{n}.json": text for n in (1, 2)}
        made[archives.SCANPATHS[present].name] = zipped(splits) if present else text
    return made


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, name = self.server, self.path.lstrip("/")
        whole = body = server.files[name]
        asked = server.ranges and re.fullmatch(r"bytes=(\d*)-(\d*)", self.headers.get("Range", ""))
        self.send_response(206 if asked else 200)
        if asked:
            first = int(asked[1]) if asked[1] else max(0, len(whole) - int(asked[2]))
            body = whole[first : int(asked[2]) + 1 if asked[1] and asked[2] else None]
            self.send_header("Content-Range", f"bytes {first}-{first + len(body) - 1}/{len(whole)}")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        server.sent.append((name, len(body)))
        with contextlib.suppress(ConnectionError):
            self.wfile.write(body[: len(body) // 2] if server.drops(len(server.sent)) else body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(files, tmp_path, monkeypatch):
    """Stands in for the official server, whose checksums become those of the made-up files."""
    monkeypatch.setenv("FOVTUI_SCENES_DIR", str(tmp_path / "a/b/scenes"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(archives, "_PAUSES_S", (0, 0, 0))
    for table in archives.SCANPATHS, archives.PICTURES:
        for present, official in table.items():
            monkeypatch.setitem(table, present, official._replace(md5=hashlib.md5(files[official.name]).hexdigest()))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.ranges, server.sent, server.drops = dict(files), True, [], lambda number: False
        monkeypatch.setattr(archives, "SERVER", f"http://127.0.0.1:{server.server_port}/")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def pull(source=None, pictures=True):
    return pull_paper(source and str(source), lambda *_: None, (lambda *_: None) if pictures else None)


def assert_whole():
    trials = load_set("paper").trials
    assert [(t.image, t.target, t.eccentricity) for t in trials] == [
        (t.image, t.target, t.eccentricity) for t in named_trials("paper")
    ]
    assert sum(len(trial.boxes) for trial in trials) == 141
    assert open_scene(trials[0]).frame.getpixel((840, 525)) == pytest.approx((255, 0, 0), abs=2)
    assert {path.name for path in paper.folder().iterdir()} == {"pictures", "pictures.json", "scanpaths.json"}


def test_a_pull_survives_drops_resumes_and_reads_only_what_it_needs(server, tmp_path):
    server.drops = lambda number: number in (1, 20) or number > 100
    with pytest.raises(FovtuiError, match=f"Cannot get .*{TP}.*run the command again"):
        pull()
    assert server.sent[1][1] < server.sent[0][1]
    with pytest.raises(FovtuiError, match="scenes pull paper"):
        load_set("paper")
    server.drops, server.sent = lambda number: False, []
    pull()
    assert_whole()
    assert len(server.sent) < 200
    assert sum(size for _, size in server.sent) < 500_000
    assert all(paper.folder() in path.parents for path in tmp_path.rglob("*.jpg"))

    changed = load_set("paper").trials[5]
    Image.new("RGB", (16, 10), "blue").save(changed.source)
    server.sent = []
    pull()
    assert len(server.sent) == 2
    assert find_picture(Trial(changed.image, changed.target)) == changed


def test_without_range_requests_the_archives_are_downloaded_and_checked(server):
    server.ranges = False
    server.files[TA], intact = server.files[TP], server.files[TA]
    with pytest.raises(FovtuiError, match=f"{TA} has the checksum"):
        pull()
    server.files[TA] = intact
    pull()
    assert_whole()


def test_a_wrong_checksum_stores_nothing(server):
    server.files[FIXATIONS] += b"\0"
    with pytest.raises(FovtuiError, match=f"{FIXATIONS} has the checksum"):
        pull()
    assert [path for path in paper.folder().rglob("*") if path.is_file()] == []


def test_a_member_that_fails_its_crc_is_not_kept(server):
    entry = zipfile.ZipFile(io.BytesIO(server.files[TP])).infolist()[4]
    server.files[TP] = server.files[TP].replace(entry.CRC.to_bytes(4, "little"), b"\1\2\3\4")
    with pytest.raises(FovtuiError, match="CRC"):
        pull()
    assert list(paper.folder().rglob("*.jpg")) == []


def test_a_folder_may_mix_archives_and_unpacked_files(cli, files, server, tmp_path):
    (tmp_path / "have").mkdir()
    for name in files.keys() - {TA}:
        (tmp_path / "have" / name).write_bytes(files[name])
    with pytest.raises(FovtuiError, match=f"lacks the pictures of 144 trials.*{TA}"):
        pull(tmp_path / "have")
    with zipfile.ZipFile(io.BytesIO(files[TA])) as archive:
        archive.extractall(tmp_path / "have", [name for name in archive.namelist() if name.startswith(("coco", "__"))])
    said = cli("scenes", "pull", "paper", "--from", "have").stderr
    assert said.index("research use") < said.index("Inverse Reinforcement Learning") < said.index("Pictures")
    assert "does not have the official file's checksum" in said
    assert_whole()
    assert server.sent == []


def test_the_papers_own_data_folder_gives_the_set(files, server, tmp_path):
    subset = tmp_path / "MODG/data/subset"
    picture = io.BytesIO()
    Image.new("RGB", (16, 10), "red").save(picture, "JPEG")
    for present, code, condition in (True, "TP", "present"), (False, "TA", "absent"):
        trials = [trial for trial in named_trials("paper") if trial.present == present]
        paths = [scanpath(name=trial.image, task=trial.target, condition=condition) for trial in trials]
        save(subset / f"human_fixations/fixations_{code.lower()}.json", paths)
        for trial in trials:
            (folder := subset / "images" / code / trial.target).mkdir(parents=True, exist_ok=True)
            (folder / trial.image).write_bytes(picture.getvalue())
    assert pull(tmp_path / "MODG") == server.sent == []
    assert_whole()


def test_pulled_scanpaths_join_a_study_for_the_trials_that_it_uses(study, server, tmp_path):
    first, second, *_ = named_trials("paper")
    add_records(study, [record(), record(trial=first)])
    assert adopt_reference(study) == 0
    pull(pictures=False)
    assert {name for name, _ in server.sent} == {official.name for official in archives.SCANPATHS.values()}
    before = study.path.read_bytes()
    assert build_report(study).rows["groups"][0]["searcher"] == "coco-search18"
    with with_reference(study, [first, second]) as completed:
        assert count_episodes(completed) == 2 + 4
    assert study.path.read_bytes() == before
    assert [adopt_reference(study), adopt_reference(study)] == [2, 0]
    assert sorted(searcher_labels(study).values()) == ["coco-search18", "m"]


def test_the_users_own_copy_of_the_reference_is_not_doubled(study, tmp_path):
    pull(pictures=False)
    import_files(study, [paper.scanpaths_file()], "humans")
    with with_reference(study, named_trials("paper")) as completed:
        assert completed is study
