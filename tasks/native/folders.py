"""Where the parts of a native suite are."""

from collections.abc import Sequence
from pathlib import Path

from twentyfold.errors import BadInput

BUILTIN = Path(__file__).parent.parent / "builtin"
DOMAIN_FILE = "domain.yaml"
YAML = (".yaml", ".yml")


def is_suite(folder: Path) -> bool:
    """Whether `folder` is a domain or holds some."""
    return bool(domain_folders(folder))


def domain_folders(root: Path) -> list[Path]:
    if (root / DOMAIN_FILE).is_file():
        return [root]
    return sorted(file.parent for file in root.glob(f"[!.]*/{DOMAIN_FILE}"))


def files_by_stem(folder: Path, suffixes: Sequence[str]) -> dict[str, Path]:
    """A folder's files. None is passed over in silence, but for notes and what editors leave."""
    found: dict[str, Path] = {}
    for path in sorted(folder.glob("*"), key=lambda path: path.stem):
        if is_incidental(path.name):
            continue
        if path.is_dir() or path.suffix.lower() not in suffixes:
            raise BadInput(
                f"{path}: only {' and '.join(suffixes)} files are read in {folder.name}/. "
                "Rename it, or move it elsewhere."
            )
        if path.stem in found:
            raise BadInput(f"{path}: {found[path.stem].name} has the same name. Keep one.")
        found[path.stem] = path
    return found


def is_incidental(name: str) -> bool:
    """Notes, logs, editor schemas, backups and lock files: nothing that a trial depends on."""
    name = name.lower()
    return name.startswith((".", "~", "#", "readme", "thumbs.db", "desktop.ini")) or name.endswith(
        ("~", ".bak", ".orig", ".log", ".schema.json")
    )
