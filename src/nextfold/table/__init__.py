"""Files and frames -> a checked table, its target and its schema."""

from nextfold.table.column import Column
from nextfold.table.digest import fingerprint
from nextfold.table.kinds import input_kind
from nextfold.table.load import load_table, open_table
from nextfold.table.new_rows import Batch, read_batches, read_new_rows
from nextfold.table.reading import describe_reading
from nextfold.table.schema import Schema
from nextfold.table.table import Groups, Table, Times
from nextfold.table.target import Target, infer_task
from nextfold.table.writers import write_batches

__all__ = [
    "Batch",
    "Column",
    "Groups",
    "Schema",
    "Table",
    "Target",
    "Times",
    "describe_reading",
    "fingerprint",
    "infer_task",
    "input_kind",
    "load_table",
    "open_table",
    "read_batches",
    "read_new_rows",
    "write_batches",
]
