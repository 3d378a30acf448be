import pytest

from monitor.training import recipe


@pytest.fixture
def small_recipe(monkeypatch):
    pytest.importorskip("optax", reason="training needs the `train` extra")
    monkeypatch.setattr(recipe, "MEMBERS", 1)
    monkeypatch.setattr(recipe, "HINDSIGHT_MEMBERS", 1)
    monkeypatch.setattr(recipe, "LEAST_BATCHES", 30)
