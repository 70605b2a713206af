"""Rows as people write them, in a seed file or a task, each knowing its file and line."""

import csv
import io
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import zip_longest
from pathlib import Path

import yaml

from twentyfold.errors import BadInput
from twentyfold.schema import Json
from twentyfold.tasks.native.written import children, composed
from twentyfold.yaml_file import MAX_BYTES, MAX_VALUES, load_yaml, read_text

_DELIMITERS = ",;\t|"
_MAX_TITLE_ROWS = 20


@dataclass(frozen=True)
class SeedCell:
    value: Json
    text: str | None
    """The spelling, unless the value is a list or a mapping."""
    line: int


@dataclass(frozen=True)
class WrittenRow:
    path: Path
    line: int
    cells: Mapping[str, SeedCell]
    delimiter: str | None = None
    """Set for a row of a CSV file."""


def way_out(name: str, known: Collection[str]) -> str:
    """What to tell someone who wrote a name that is not among `known`."""
    close = get_close_matches(name, known, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Use {', '.join(list(known)[:40])}."


def yaml_rows(path: Path, data: list[Json], node: yaml.Node | None) -> Iterator[WrittenRow]:
    for row, row_node in zip(data, children(node).values(), strict=True):
        line = row_node.start_mark.line + 1
        if not isinstance(row, dict):
            raise BadInput(f"{path}:{line}: a row is `column: value` pairs. Write `- {{id: 1}}`.")
        cells = {
            str(name): SeedCell(
                composed(row[name]),
                composed(part.value) if isinstance(part, yaml.ScalarNode) else None,
                part.start_mark.line + 1,
            )
            for name, part in children(row_node).items()
        }
        yield WrittenRow(path, line, cells)


def seed_rows(path: Path, columns: Collection[str]) -> list[WrittenRow]:
    if path.suffix.lower() == ".csv":
        return list(_csv_rows(path, columns))
    document = load_yaml(path)
    if not isinstance(document.data, list | None):
        raise document.error((), "a seed file is a list of rows. Start each row with `- `.")
    return list(yaml_rows(path, document.data or [], document.root))


def _csv_rows(path: Path, columns: Collection[str]) -> Iterator[WrittenRow]:
    lines = list(io.StringIO(composed(read_text(path))))
    if not any(line.strip() for line in lines):
        return
    start, delimiter, header = _find_header(path, lines, columns)
    records = [r for r in _records(path, lines, start, delimiter) if r[1] != header]
    # A separator at the end of every row is a habit. At the end of some, it has shifted cells.
    widths = {len(texts) for _, texts in records}
    named = max(i for i, name in enumerate(header, 1) if name)
    uniform = len(widths) == 1 and len(records) > 1 and min(widths) >= named
    for line, texts in records:
        cells = {name: text for name, text in zip_longest(header, texts, fillvalue="") if text}
        if "" in cells or not (uniform or len(texts) in (named, len(header))):
            raise BadInput(
                f"{path}:{line}: {len(texts)} cells under {sum(map(bool, header))} column names. "
                f"Give each column one cell, and quote text that holds {delimiter!r}."
            )
        yield WrittenRow(path, line, {k: SeedCell(v, v, line) for k, v in cells.items()}, delimiter)


def _records(
    path: Path, lines: list[str], start: int, delimiter: str
) -> Iterator[tuple[int, list[str]]]:
    """The records after line `start` that are not blank, each with its first line."""
    csv.field_size_limit(max(MAX_BYTES, csv.field_size_limit()))
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    line, count = start + 1, 0
    try:
        for record in reader:
            count += len(record)
            if count > MAX_VALUES:
                raise BadInput(f"{path}:{line}: over {MAX_VALUES:,} values. Use fewer rows.")
            if any(texts := [text.strip() for text in record]):
                yield line, texts
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise BadInput(
            f'{path}:{line}: not valid CSV ({error}). Close each quote, and write a quote as "".'
        ) from None


def _header(texts: list[str], columns: Collection[str]) -> list[str]:
    """Names as the table spells them: a spreadsheet's `Order ID` is `order_id`."""
    spelled = {name.casefold(): name for name in columns}
    names = [text.strip() for text in texts]
    return [n if n in columns else spelled.get("_".join(n.casefold().split()), n) for n in names]


def _find_header(
    path: Path, lines: list[str], columns: Collection[str]
) -> tuple[int, str, list[str]]:
    """The early line that names the most columns, with its delimiter. Titles may precede it."""
    candidates = [
        (number, delimiter, _header(record, columns))
        for number, line in enumerate(lines[:_MAX_TITLE_ROWS], 1)
        for delimiter in _DELIMITERS
        for record in csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True)
    ]
    line, delimiter, header = max(candidates, key=lambda c: len(set(c[2]) & set(columns)))
    if not set(header) & set(columns):
        raise BadInput(f"{path}:1: no line names the columns. Start with {','.join(columns)}.")
    for name in filter(None, header):
        if name not in columns:
            raise BadInput(f"{path}:{line}: there is no column `{name}`. {way_out(name, columns)}")
        if header.count(name) > 1:
            raise BadInput(f"{path}:{line}: the column `{name}` appears twice. Keep one.")
    return line, delimiter, header
