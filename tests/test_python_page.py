"""The code of the manual's pages on Python runs as printed."""

import pytest

from shell import blocks

PAGES = {
    "python-gradients.md": 4,
    "python.md": 3,
    "components.md": 2,
    "peers.md": 1,
    "python-stages.md": 3,
    "from-nexus-uav.md": 1,
}
BLOCKS = [code for page in PAGES for code in blocks(page, "python")]


def test_no_page_has_lost_a_block():
    assert {page: len(blocks(page, "python")) for page in PAGES} == PAGES


@pytest.mark.parametrize(
    "code",
    [pytest.param(code, marks=[pytest.mark.extras] * ("import torch" in code)) for code in BLOCKS],
    ids=range(len(BLOCKS)),
)
def test_block(code):
    assert "assert" in code
    if "import torch" in code:
        pytest.importorskip("torch")
    exec(code, {})
