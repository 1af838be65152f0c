"""The code of the manual's pages on Python runs as printed."""

import pytest

from shell import blocks

BLOCKS = [code for page in ("python.md", "components.md", "peers.md") for code in blocks(page, "python")]


@pytest.mark.parametrize("code", BLOCKS, ids=range(len(BLOCKS)))
def test_block(code):
    assert "assert" in code
    exec(code, {})
