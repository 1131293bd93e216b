"""Four real studies to try, one for each kind of outcome. README.md credits their sources."""

from pathlib import Path

from bedside.core.errors import require_choice

NAMES = ("binary", "survival", "counts", "ordinal")


def study_file(name: str) -> Path:
    """The path of an example's settings, in the format of study.toml. Its data lie beside it."""
    require_choice("example", name, NAMES)
    return Path(__file__).with_name(f"{name}.toml")
