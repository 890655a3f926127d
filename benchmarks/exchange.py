"""Import and export of a study of the paper's size, through the command line, against bare Python.

    uv run python benchmarks/exchange.py [TIMES...]      TIMES multiplies the trials; the default is 1

Each peer is a script that moves the same bytes with the standard library or pandas and nothing else: it checks no
record and looks for no duplicate. It is a floor, so a ratio near 1 is as good as it gets.

During each import, another connection asks for the write lock as a playing participant would. Its longest wait
is shown.
"""

import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from synthetic import make_records, make_trials

from fovtui.search.episode import Directive, Step
from fovtui.study.records import Record
from fovtui.study.store import Study
from fovtui.study.write import add_records

THOUGHT = "The shelf on the left has something small and white on it, which could be the target. I will look there."

STORE = """
import json, sqlite3, sys
db = sqlite3.connect("peer.db")
db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE e (line); CREATE TABLE s (episode, step)")
with open(sys.argv[1], encoding="utf-8") as file, db:
    for n, record in enumerate(map(json.loads, file) if sys.argv[1].endswith("l") else json.load(file)):
        db.executemany("INSERT INTO s VALUES (?, ?)", [(n, json.dumps(step)) for step in record.pop("steps", ())])
        db.execute("INSERT INTO e VALUES (?)", [json.dumps(record)])
"""
DUMP = """
import json, sqlite3, sys
db = sqlite3.connect("peer.db")
with open("peer.out", "w", encoding="utf-8") as file:
    for (text,) in db.execute("SELECT line FROM e UNION ALL SELECT step FROM s"):
        file.write(json.dumps(json.loads(text)) + "\\n")
"""
TABLES = """
import pandas
for name in "episodes", "fixations", "trials", "steps":
    pandas.read_pickle(f"{name}.pickle").to_csv("peer.out", index=False)
"""
PICKLE = """
from fovtui.formats import exporter
from fovtui.study import store
for name, table in exporter.tables(store.Study("source.db")).items():
    table.to_pickle(f"{name}.pickle")
"""


def with_transcript(record: Record) -> Record:
    episode = record.episode
    if record.searcher.kind != "model" or episode.outcome == "failed":
        return record
    last = {"found": [Directive("FOUND", episode.found or episode.fixations[-1])], "absent": [Directive("ABSENT")]}
    directives = [*(Directive("LOOK", point) for point in episode.fixations[1:]), *last.get(episode.outcome or "", [])]
    steps = (
        Step(each, 1.5, THOUGHT, str(each), detail={"replies": [{"raw": f"{THOUGHT} {each}"}]}) for each in directives
    )
    return replace(record, episode=replace(episode, steps=tuple(steps)))


def measure(folder: Path, times: float) -> None:
    def seconds(*arguments: str) -> float:
        start = time.perf_counter()
        subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)
        return time.perf_counter() - start

    def export(name: str) -> float:
        return seconds("-m", "fovtui", "export", "--study", "source.db", "-o", name)

    def import_(name: str) -> float:
        Study(path := folder / f"{name}.db").close()
        with ThreadPoolExecutor() as pool, closing(sqlite3.connect(path, timeout=600, isolation_level=None)) as player:
            importing, longest = pool.submit(seconds, "-m", "fovtui", "import", name, "--study", path.name), 0.0
            while not importing.done():
                start = time.perf_counter()
                player.executescript("BEGIN IMMEDIATE; COMMIT")
                longest = max(longest, time.perf_counter() - start)
                time.sleep(0.05)
        show(f"longest wait, {name}", longest)
        return importing.result()

    def show(job: str, ours: float, peer: float | None = None) -> None:
        print(f"  {job:28}{ours:7.2f} s" + (f"{peer:7.2f} s bare{ours / peer:6.2f}×" if peer else ""), flush=True)

    stream = random.Random(0)
    with Study(folder / "source.db") as study:
        total = add_records(study, map(with_transcript, make_records(make_trials(times, stream), stream)))
        print(f"{total:,} episodes, {study.query('SELECT count(*) FROM steps')[0][0]:,} steps")
    for kind, name in ("JSON Lines", "all.jsonl"), ("COCO-Search18 JSON", "all.json"):
        (folder / "peer.db").unlink(missing_ok=True)
        written = export(name)
        show(f"import {kind}", import_(name), seconds("-c", STORE, name))
        show(f"export {kind}", written, seconds("-c", DUMP))
    show("import a study file", import_("source.db"))
    seconds("-c", PICKLE)
    show("export CSV", export("tables"), seconds("-c", TABLES))


if __name__ == "__main__":
    for times in map(float, sys.argv[1:] or ["1"]):
        with tempfile.TemporaryDirectory() as name:
            measure(Path(name), times)
