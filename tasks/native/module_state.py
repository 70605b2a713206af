"""Give each trial its own copy of the variables in a domain's modules and its application's.

Importing the modules anew would repeat what they do at import, such as adding a listener to a
model. So their functions and plain classes are made again, around copies of their variables.
Models, enums, dataclasses and exceptions stay shared, and a change that reaches the originals
through one of them is refused.
"""

import builtins
import copy
import functools
import itertools
import random
import sys
import sysconfig
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from enum import Enum
from pathlib import Path
from types import CellType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from twentyfold.errors import BadInput
from twentyfold.tasks.native.check_files import is_among

_MAPPINGS = (dict, defaultdict, OrderedDict, Counter)
_SEQUENCES = (list, deque)
_SCALARS = (str, int, float, bool, bytes, type(None))
_CONSTANTS = (ModuleType, Enum, type(Enum))
_Cached = type(functools.cache(len))
_OURS = ("twentyfold", "__main__")
_LIBRARY_FOLDERS = ("site-packages", "dist-packages")


def _is_application(name: str) -> bool:
    """Whether a module is the user's own source, and neither Python's nor an installed library."""
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    return name.partition(".")[0] not in _OURS and _is_own_source(file or _folder_of(name))


def _folder_of(name: str) -> str:
    """A package without `__init__.py` has no file."""
    folders = getattr(sys.modules.get(name), "__dict__", {}).get("__path__", ())
    return next((f"{folder}/__init__.py" for folder in folders), "")


@functools.cache
def _is_own_source(file: str) -> bool:
    path = Path(file)
    is_pythons = path.is_relative_to(sysconfig.get_path("stdlib"))
    return path.suffix == ".py" and not is_pythons and set(path.parts).isdisjoint(_LIBRARY_FOLDERS)


def _module_of(thing: object) -> str:
    return str(
        thing.__name__ if isinstance(thing, ModuleType) else getattr(thing, "__module__", "")
    )


def _variables(module: ModuleType) -> list[tuple[str, object]]:
    return [item for item in list(vars(module).items()) if not item[0].startswith("__")]


def _shared(module: ModuleType, name: str) -> BadInput:
    return BadInput(
        f"{module.__file__}: a tool changed `{name}`, which all trials share, so "
        "one trial could change what another sees. Keep that in the database, or run the tools "
        "as a `server`."
    )


class ModuleState:
    """The modules of one package, as they were when we first saw them."""

    def __init__(self, package: str, only_grading: Collection[str]) -> None:
        self._only_grading = only_grading
        self._package = package
        self._opaque: set[type] = set()
        self._first: dict[tuple[str, str], object] = {}
        self._refusal: BadInput | None = None

    def owns(self, thing: object) -> bool:
        return self.is_domains(thing) or _is_application(_module_of(thing))

    def is_domains(self, thing: object) -> bool:
        return _module_of(thing).partition(".")[0] == self._package

    def refuse_changes(self, application: Mapping[ModuleType, dict[str, object]] = {}) -> None:
        """`application` has the outlines of further modules, from before the tools ran."""
        for module, before in application.items():
            for name, now in self.outlines(module, self.owns).items():
                if before.get(name, now) != now:  # Kept, since a cache fills only once.
                    self._refusal = _shared(module, name)
        if self._refusal:
            raise self._refusal
        # Most variables are imports of another module's. Keeping the value keeps its id its own.
        done: dict[int, tuple[object, object]] = {}
        for module in self._modules():
            for name, value in _variables(module):
                if id(value) not in done:
                    done[id(value)] = value, self._outline(value, set(), self.is_domains)
                now = done[id(value)][1]
                if self._first.setdefault((module.__name__, name), now) != now:
                    raise _shared(module, name)

    def outlines(self, module: ModuleType, owns: Callable[[object], bool]) -> dict[str, object]:
        return {name: self._outline(value, set(), owns) for name, value in _variables(module)}

    def _modules(self) -> Iterator[ModuleType]:
        pending = [sys.modules[self._package]]
        while pending:
            module = pending.pop()
            for name, inner in list(vars(module).items()):
                if isinstance(inner, ModuleType) and inner.__name__ == f"{module.__name__}.{name}":
                    pending.append(inner)
                    if not is_among(inner.__name__.partition(".")[2], self._only_grading):
                        yield inner

    def _outline(self, value: Any, seen: set[int], owns: Callable[[object], bool]) -> object:
        """Something that differs once the value, or anything of ours within it, has changed."""
        kind = type(value)
        if kind in _SCALARS or kind in (itertools.count, bytearray):
            return repr(value)
        if kind in self._opaque or id(value) in seen or isinstance(value, _CONSTANTS):
            return None
        seen.add(id(value))
        parts: list[Any]
        if kind in _MAPPINGS:
            parts = [*value, *value.values()]
        elif kind in (*_SEQUENCES, tuple, set):
            parts = list(value)
        elif kind is random.Random:
            return value.getstate()
        elif kind in (staticmethod, classmethod):
            parts = [value.__func__]
        elif kind is _Cached and owns(value):
            return kind, value.cache_info().currsize
        elif kind is FunctionType and owns(value):
            parts = [value.__defaults__, value.__kwdefaults__, *_contents(value)]
        elif kind is SimpleNamespace or owns(value if isinstance(value, type) else kind):
            attributes = dict(getattr(value, "__dict__", {}))
            parts = [v for k, v in attributes.items() if not k.startswith(("__", "_sa_"))]
            # Without what we cannot look into, such as a backref that SQLAlchemy adds on first use.
            return [found for part in parts if (found := self._outline(part, seen, owns))]
        else:
            if kind not in (_Cached, FunctionType) and not (
                isinstance(value, type) or self.owns(kind)
            ):
                self._opaque.add(kind)
            return None
        return kind, [self._outline(part, seen, owns) for part in parts]


class PrivateModules:
    """One trial's copies. What the originals share with each other, the copies share too."""

    def __init__(self, state: ModuleState, *, watches_application: bool = False) -> None:
        """An agent may use the application too, so watch that only while none is playing."""
        self._state = state
        self._owns = state.owns
        self._watches_application = watches_application
        self._watched: dict[ModuleType, dict[str, object]] = {}
        self._copies: dict[int, Any] = {}
        self._as_copied: dict[int, object] = {}
        self._unfilled: list[ModuleType] = []
        self._builtins = vars(builtins) | {"__import__": self._import}

    def refuse_changes(self) -> None:
        self._state.refuse_changes(self._watched)

    def are_as_copied(self) -> bool:
        """Whether the tools have so far kept nothing in their variables."""
        return all(_parts(self._copies[key]) == parts for key, parts in self._as_copied.items())

    def copy_of(self, value: Any) -> Any:
        own = self._of(value)
        while self._unfilled:  # One by one, or a large application would overflow the stack.
            module = self._unfilled.pop()
            self._fill(self._copies[id(module)], module)
            if self._watches_application and not self._state.is_domains(module):
                self._watched[module] = self._state.outlines(module, self._owns)
        for key in self._copies.keys() - self._as_copied.keys():
            self._as_copied[key] = _parts(self._copies[key])
        return own

    def _import(self, *arguments: Any, **options: Any) -> Any:
        """An import inside a function gives the trial's copy too."""
        module = builtins.__import__(*arguments, **options)
        if not self._owns(module):
            return module
        own = self.copy_of(module)
        self._add_submodules(module)
        return own

    def _add_submodules(self, package: ModuleType) -> None:
        """Those that were imported after their package was copied."""
        for name, inner in list(vars(package).items()):
            if isinstance(inner, ModuleType) and inner.__name__ == f"{package.__name__}.{name}":
                vars(self.copy_of(package)).setdefault(name, self.copy_of(inner))
                if self._owns(inner):
                    self._add_submodules(inner)

    def _of(self, value: Any) -> Any:
        kind = type(value)
        if kind in _SCALARS:
            return value
        if id(value) in self._copies:
            return self._copies[id(value)]
        if kind in _MAPPINGS:
            own = self._keep(value, copy.copy(value))
            own.clear()
            for key, item in list(value.items()):
                own[self._of(key)] = self._of(item)
        elif kind in _SEQUENCES:
            own = self._keep(value, copy.copy(value))
            own.clear()
            own.extend(map(self._of, value))
        elif kind in (tuple, frozenset):
            own = kind(map(self._of, value))
        elif kind is set:
            own = self._keep(value, set())
            own.update(map(self._of, list(value)))
        elif kind in (bytearray, random.Random):
            own = self._keep(value, copy.copy(value))
        elif kind is itertools.count:  # It cannot be copied, but its text gives its numbers.
            numbers = repr(value).removeprefix("count(").removesuffix(")").split(",")
            whole = all(number.strip(" -").isdecimal() for number in numbers)
            own = self._keep(value, itertools.count(*map(int, numbers)) if whole else value)
        elif kind is ModuleType and self._owns(value):
            own = self._keep(value, ModuleType(value.__name__))
            vars(own)["__builtins__"] = self._builtins
            self._unfilled.append(value)
        elif kind is _Cached and self._owns(value):
            inner = self._of(value.__wrapped__)
            own = self._keep(value, functools.lru_cache(**value.cache_parameters())(inner))
        elif kind is FunctionType and self._owns(value):
            own = self._function(value)
        elif kind is SimpleNamespace or self._is_plain_instance(value):
            own = self._keep(value, copy.copy(value))
            if self._is_plain_class(kind):
                object.__setattr__(own, "__class__", self._of(kind))
            self._fill(own, value)
        elif self._is_plain_class(value):
            own = self._class(value)
        elif kind in (staticmethod, classmethod):
            own = kind(self._of(value.__func__))
        elif kind is property:
            own = property(self._of(value.fget), self._of(value.fset), self._of(value.fdel))
        elif kind is MethodType and self._owns(value):
            own = MethodType(self._of(value.__func__), self._of(value.__self__))
        else:
            own = value
        return own

    def _keep(self, value: object, own: Any) -> Any:
        return self._copies.setdefault(id(value), own)

    def _fill(self, own: object, value: object) -> None:
        for name, item in list(vars(value).items()):
            if name != "__builtins__":
                vars(own)[name] = item if name.startswith("__") else self._of(item)

    def _is_plain_instance(self, value: object) -> bool:
        kind = type(value)
        special = issubclass(kind, Enum | type) or hasattr(kind, "__mapper__")
        if special or not (self._owns(kind) and hasattr(value, "__dict__")):
            return False
        # An application's subclass of a library's client or registry may not survive a copy.
        return self._state.is_domains(kind) or all(map(self._owns, kind.__mro__[:-1]))

    def _is_plain_class(self, value: Any) -> bool:
        """Not one that shared code may make, as an argument or an exception, or would register."""
        if type(value) is not type:
            return False
        if self._state.is_domains(value):
            return all(map(self._can_be_made_again, value.__mro__[:-1]))
        if not self._owns(value):
            return False
        # `isinstance` and `==` must still hold for what an application's shared classes make.
        family: list[type] = list(value.__mro__[:-1])
        for member in family:
            if not self._can_be_made_again(member) or "__eq__" in vars(member):
                return False
            family += set(member.__subclasses__()).difference(family)
        return True

    def _can_be_made_again(self, kind: type) -> bool:
        hooked = not {"__slots__", "__init_subclass__"}.isdisjoint(vars(kind))
        return type(kind) is type and self._owns(kind) and not (hooked or is_dataclass(kind))

    def _class(self, shared: type) -> Any:
        bases = tuple(map(self._of, shared.__bases__))
        own = self._keep(shared, type(shared.__name__, bases, {}))
        for name, item in list(vars(shared).items()):
            if name not in ("__dict__", "__weakref__"):
                setattr(own, name, self._of(item))
        return own

    def _function(self, function: FunctionType) -> Any:
        module = sys.modules.get(function.__globals__.get("__name__", ""))
        # A library's decorator leaves a wrapper whose variables are the library's.
        variables = (
            vars(self._of(module)) if module and self._owns(module) else function.__globals__
        )
        cells = [(cell, id(cell) not in self._copies) for cell in function.__closure__ or ()]
        closure = tuple(self._keep(cell, CellType()) for cell, _ in cells)
        own = FunctionType(function.__code__, variables, function.__name__, None, closure)
        self._keep(function, functools.update_wrapper(own, function))
        for cell in (cell for cell, is_new in cells if is_new):
            with suppress(ValueError):  # It is empty.
                self._copies[id(cell)].cell_contents = self._of(cell.cell_contents)
        own.__defaults__ = self._of(function.__defaults__)
        own.__kwdefaults__ = self._of(function.__kwdefaults__)
        self._fill(own, function)
        return own


def _parts(own: Any) -> object:
    """What a copy holds directly. Its own copies count only by which they are."""
    kind = type(own)
    if kind in (bytearray, itertools.count):
        return repr(own)
    if kind is random.Random:
        return own.getstate()
    if kind is _Cached:
        return own.cache_info().currsize
    held: list[object] = []
    if kind is CellType:
        with suppress(ValueError):  # It is empty.
            held = [own.cell_contents]
    elif kind in (*_SEQUENCES, set):
        held = list(own)
    else:
        mapping = own if kind in _MAPPINGS else vars(own)
        held = [*mapping, *mapping.values()]
    return [(id(part), part) for part in held]  # Holding a part keeps its id from being reused.


def _contents(function: FunctionType) -> Iterator[object]:
    for cell in function.__closure__ or ():
        with suppress(ValueError):
            yield cell.cell_contents
