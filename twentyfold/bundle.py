"""Hashes of a folder's files that are the same on any machine and in any place."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

_SKIPPED_FOLDERS = {"__pycache__", "node_modules", "venv"}


def hash_file(path: Path) -> str:
    """Line ends of text files do not count, since git rewrites them on some machines."""
    data = path.read_bytes()
    return hashlib.sha256(data if b"\0" in data else data.replace(b"\r\n", b"\n")).hexdigest()


def hash_files(root: Path, *folders: str) -> dict[str, str]:
    """Relative path -> hash, for all but hidden files and what installing or running leaves."""
    hashes = {}
    for top in folders or (".",):
        skipped = len((root / top).parts)  # `relative_to` would take as long as the hashing.
        above = (root / top).relative_to(root).parts
        for file in files_under(root / top):
            hashes["/".join(above + file.parts[skipped:])] = hash_file(file)
    return dict(sorted(hashes.items()))


def files_under(top: Path) -> Iterator[Path]:
    for folder, children, names in os.walk(top):
        here = Path(folder)
        children[:] = [child for child in children if not _skipped(here / child)]
        for name in names:
            is_left_out = name.startswith(".") or name.endswith(".pyc")
            if not is_left_out and (path := here / name).is_file():
                yield path


def _skipped(folder: Path) -> bool:
    name = folder.name
    built = name == "build" and (folder.parent / "pyproject.toml").exists()
    installed = name.endswith(".egg-info") or (folder / "pyvenv.cfg").exists()
    return name.startswith(".") or name in _SKIPPED_FOLDERS or built or installed
