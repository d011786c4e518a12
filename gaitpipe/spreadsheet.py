"""CSV files that are safe to open in a spreadsheet, whatever the names and paths in them."""

import csv
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gaitpipe.files import OutputFile, written_whole

ENCODING = "utf-8-sig"  # without the mark, Excel reads UTF-8 as the local code page

WriteRow = Callable[[Mapping[str, Any]], object]


def guarded(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    risky = isinstance(cell, str) and (cell[:1].isspace() or cell.startswith(("=", "+", "-", "@", "'")))
    return f"'{cell}" if risky else cell


@contextmanager
def csv_writer(path: Path, columns: Sequence[str]) -> Iterator[WriteRow]:
    """Yield `write(row)`, which takes `columns` from a mapping. The file appears, whole, when the block ends."""
    with (
        written_whole(path) as partial,
        partial.open("w", encoding=ENCODING, errors="surrogateescape", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(columns)
        yield lambda row: writer.writerow([guarded(row.get(column)) for column in columns])


@contextmanager
def csv_output(output: OutputFile, columns: Sequence[str]) -> Iterator[WriteRow]:
    """The same for a user's results, whose finished rows are kept even if the block is interrupted or fails.

    They then replace no earlier table, which may be whole, and go beside it as NAME.interrupted.csv.
    """
    rows: list[Mapping[str, Any]] = []

    def save(target: OutputFile) -> None:
        with target.written() as partial, csv_writer(partial, columns) as write:
            for row in rows:
                write(row)

    try:
        yield rows.append
    except BaseException:
        if rows:
            beside = output.path.with_stem(f"{output.path.stem}.interrupted")
            taken = output.path.is_file() and output.path.stat().st_size
            save(OutputFile.numbered(beside, output.kind, output.inputs) if taken else output)
        raise
    save(output)
