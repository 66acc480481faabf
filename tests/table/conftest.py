import numpy as np
import pytest

from nextfold.settings import TableSettings
from nextfold.table import Schema, open_table


@pytest.fixture
def save(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def load(save):
    """Open a frame, a path or the content of a CSV file. The target is "y"."""

    def opened(data, **options):
        data = save(data) if isinstance(data, str | bytes) else data
        return open_table(data, {"target": "y", **options}, TableSettings)[1]

    return opened


@pytest.fixture
def learn(save):
    """The table and its schema, learned from ``rows`` or from all."""

    def learned(data, rows=None, group_is_input=True, **options):
        data = save(data) if isinstance(data, str) else data
        settings, table = open_table(data, {"target": "y", **options}, TableSettings)
        rows = np.arange(len(table.frame)) if rows is None else rows
        return table, Schema.learn(table, rows, settings, group_is_input=group_is_input)

    return learned
