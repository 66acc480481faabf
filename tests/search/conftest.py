import pytest

from nextfold.search import loop, refining


@pytest.fixture
def untuned(monkeypatch):
    monkeypatch.setattr(refining, "tunings", lambda board: ())


@pytest.fixture
def portfolio_only(monkeypatch, untuned):
    """Ends the search with the portfolio, however long its budget is."""
    monkeypatch.setattr(refining, "steadyings", lambda board: ())
    monkeypatch.setattr(loop, "repeated", lambda selection, board: selection)
