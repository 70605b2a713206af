"""Tell the Python files that only grade from those that shape a trial.

A check's files stay out of the domain's fingerprint, so that editing them pays for no trial. That
must also hold before a check is first named and after it is last named, so a file counts as soon
as it looks like a check. Whatever the tools import never counts.

A file may have been in the fingerprint before it was known as a check, as every file was in the
first release. Taking it out would owe all trials again, so it stays in with the hash it had then.
"""

import ast
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

from twentyfold.errors import BadInput
from twentyfold.suite import SuiteIdentity
from twentyfold.text.yaml_file import load_yaml


class DomainCode:
    def __init__(self, folder: Path, files: Iterable[str]) -> None:
        self._files = {n for n in files if n.endswith(".py") and not n.startswith("../")}
        self._tree = cache(lambda name: _parsed(folder / name))

    def only_grading(self, yaml_files: Iterable[Path], server: Collection[str] | None) -> set[str]:
        """`server` is the command of the domain's own server, if it has one."""
        started = {file for word in server or () for file in (*_files_of(word), _tidy(word))}
        started |= {f"{word.replace('.', '/')}/__main__.py" for word in server or ()}
        roots = {n for n in self._files if n in started or _top(n) in ("tools", "models")}
        if roots == self._files or not (spare := self._files - self._reached(roots)):
            return set()
        named = {file for module in _named_modules(yaml_files) for file in _files_of(module)}
        checks = self._reached({n for n in spare if n in named or self._looks_like_a_check(n)})
        if server is not None:  # We cannot see how it is started, so any other file may be it.
            roots |= {n for n in spare - checks if not PurePosixPath(n).name.startswith("test_")}
        return checks - self._reached(roots)

    def _looks_like_a_check(self, name: str) -> bool:
        functions = (node for node in self._tree(name).body if isinstance(node, ast.FunctionDef))
        takes = ([argument.arg for argument in node.args.args] for node in functions)
        return any(
            len(names) == 3 and (_top(name) == "checks" or names[:2] == ["start", "final"])
            for names in takes
        )

    def _reached(self, roots: Collection[str]) -> set[str]:
        found = list(roots)
        for name in found:
            found += {file for file in self._imported(name) if file in self._files} - set(found)
        return set(found)

    def _imported(self, name: str) -> Iterator[str]:
        package = list(PurePosixPath(name).parts[:-1])
        yield from _files_of(".".join([*package, "__init__"]))
        for node in _statements(self._tree(name)):
            if isinstance(node, ast.Import):
                bases, modules = [[], package], [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                above = package[: len(package) - node.level + 1]
                bases = [above] if node.level else [[], package]
                modules = [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
            else:
                continue
            yield from (f for b in bases for m in modules for f in _files_of(".".join([*b, m])))


def kept_hash(pinned: SuiteIdentity, path: str) -> str | None:
    """The hash with which a check's file stays in the fingerprint, if it was ever in it."""
    return pinned.check_files.get(path, pinned.files.get(path))


def is_among(module: str, files: Collection[str]) -> bool:
    path = module.replace(".", "/")
    return f"{path}.py" in files or f"{path}/__init__.py" in files


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """At any depth. Expressions are most of a tree, and hold no import."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt | ast.ExceptHandler | ast.match_case):
            yield child
            yield from _statements(child)


def _files_of(module: str) -> Iterator[str]:
    """The files that importing it could run."""
    parts = module.split(".")
    for depth in range(1, len(parts) + 1):
        path = "/".join(parts[:depth])
        yield from (f"{path}.py", f"{path}/__init__.py")


def _tidy(word: str) -> str:
    return PurePosixPath(word).as_posix()


def _top(name: str) -> str:
    return name.partition("/")[0].removesuffix(".py")


def _parsed(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes())
    except (OSError, SyntaxError, ValueError):  # Importing it will say what is wrong.
        return ast.Module([], [])


def _named_modules(yaml_files: Iterable[Path]) -> Iterator[str]:
    """Of every task, selected or not: a fingerprint must not depend on the selection."""
    for path in yaml_files:
        with suppress(BadInput):  # Loading that task will say what is wrong.
            data = load_yaml(path).data
            if isinstance(data, dict) and isinstance(data.get("check"), str):
                yield data["check"].partition(":")[0]
