"""The manual's code in Python runs as printed."""

import pytest

from shell import blocks, pages_with

# These need files or programs around them, which other tests lay out.
TESTED_ELSEWHERE = {"cameras.md", "mpc.md", "receipts.md", "render-link.md", "scenarios.md", "sweeps.md", "tasks.md"}
BLOCKS = [
    pytest.param(code, marks=[pytest.mark.extras] * ("import torch" in code), id=f"{page}-{number}")
    for page in pages_with("python")
    for number, code in enumerate(blocks(page, "python"))
    if page not in TESTED_ELSEWHERE
]


@pytest.mark.parametrize("code", BLOCKS)
def test_block(code, tmp_path, monkeypatch):
    assert "assert" in code
    if "import torch" in code:
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    exec(code, {})
