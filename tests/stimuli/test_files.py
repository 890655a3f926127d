import pytest

from fovtui.files import read_text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("a.png,肯涣凰包\n", "utf-8"),
        ("a.png,时钟\n", "utf-8-sig"),
        ("a.png,时钟\n", "utf-16"),
        ("a.png,café\n", "cp1252"),
    ],
)
def test_short_text_is_read_as_it_was_saved(text, encoding, tmp_path):
    (path := tmp_path / "trials.csv").write_bytes(text.encode(encoding))
    assert read_text(path, 100) == text
