"""The tour runs in a real Jupyter kernel, and shows typeset mathematics and figures."""

from pathlib import Path

import pytest

nbclient = pytest.importorskip("nbclient", reason="running the notebook needs nbclient")
nbformat = pytest.importorskip("nbformat")

TOUR = Path(__file__).parents[1] / "examples/tour.ipynb"


def test_the_tour_shows_typeset_derivations_a_table_and_figures(tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(TOUR, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "commit it without outputs"
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=120)
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    first, second = (data["text/markdown"] for data in shown if "text/markdown" in data)
    assert "$$" in first and r"\mu_n" in first and r"\sum" in first
    assert "$$" in second and "Gamma" in second
    assert any("<table" in data.get("text/html", "") for data in shown)
    assert sum("image/png" in data for data in shown) == 2
