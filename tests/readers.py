"""Reading inputs and outputs back, in this process."""

import csv

from gaitpipe.config import DEFAULTS
from gaitpipe.pipeline import process_input
from gaitpipe.sources.images import read_gei
from gaitpipe.spreadsheet import ENCODING
from gaitpipe.stages.outcomes import judged_gei, walks_of


def read_walks(source, settings=DEFAULTS):
    if source.kind == "gei":
        return iter([judged_gei(read_gei(source.path))])
    return walks_of(process_input(source, settings))


def read_csv(path):
    """The rows that `csv_writer` wrote, with "" for None. Raises OSError or csv.Error."""
    with path.open(encoding=ENCODING, errors="surrogateescape", newline="") as file:
        for row in csv.DictReader(file, restval=""):
            yield {column: cell.removeprefix("'") for column, cell in row.items() if column is not None}
