"""`fovtui report --field`, start-up included, on COCO-Search18's eye movements and on ten times their trials.

uv run python benchmarks/field.py coco_search18_fixations_TP_validation_split1.json
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from report import run_report

from fovtui.formats.importer import import_files
from fovtui.study.store import Study


def copy_of(record: dict, number: int) -> dict:
    """On a trial of its own, and slightly moved, so that its clusters must be found again."""
    if not number:
        return record
    return record | {"name": f"{number}-{record['name']}", "X": [x + number / 100 for x in record["X"]]}


def main(source: Path) -> None:
    records = json.loads(source.read_bytes())
    with TemporaryDirectory() as folder:
        for times in (1, 10):
            file, path, result = (Path(folder, f"{times}{suffix}") for suffix in (".json", ".db", "-report.json"))
            file.write_text(json.dumps([copy_of(record, n) for n in range(times) for record in records]), "utf-8")
            with Study(path) as study:
                import_files(study, [file])
            seconds, memory = run_report(path, result, 3, "--field")
            (row,) = json.loads(result.read_bytes())["field"]
            print(
                f"{row['n_trials']:,} trials: {seconds:.2f} s, {memory:.0f} MB;"
                f" TFP-AUC {row['tfp_auc']:.3f}, sequence score {row['sequence_score_whole']:.3f}"
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
