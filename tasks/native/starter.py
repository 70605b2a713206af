"""Write a small working domain for a user to start from."""

import re
from pathlib import Path

from twentyfold.errors import BadInput

SCAFFOLD = Path(__file__).with_name("scaffold")
SCHEMAS = Path(__file__).with_name("schemas")


def scaffold(folder: Path, name: str) -> list[Path]:
    """Make `folder` the domain `name`, and return the files written. None is overwritten."""
    from twentyfold.tasks.native.format import NAME

    if not re.fullmatch(NAME, name):
        raise BadInput(f"{name!r} cannot name a domain. Use letters, digits, `_` and `-`.")
    # Filling the gaps of someone's own domain would give it tasks and rows that do not fit.
    tops = [SCHEMAS] if (folder / "domain.yaml").exists() else [SCAFFOLD, SCHEMAS]
    written = []
    for top in tops:
        for source in sorted(top.rglob("*.*")):
            target = folder / source.relative_to(top)
            if source.suffix == ".pyc" or target.exists():
                continue
            text = source.read_text(encoding="utf-8")
            if source.name == "domain.yaml" and name != folder.name:
                text += f'name: "{name}"\n'
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("x", encoding="utf-8") as file:
                    file.write(text)
            except OSError as error:
                raise BadInput(f"{target}: {error.strerror}. Choose another folder.") from None
            written.append(target)
    return written
