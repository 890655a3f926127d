"""Where the committed test inputs are. tests/data/README.md describes them."""

from pathlib import Path

DATA = Path(__file__).parents[1] / "data"
CASES = DATA / "cases"
FORMAT_1 = DATA / "format-1"


FORMAT_2 = DATA / "format-2"
