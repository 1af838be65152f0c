"""The code of docs/python.md runs as printed."""

import pytest

from shell import blocks

BLOCKS = blocks("python.md", "python")


@pytest.mark.parametrize("code", BLOCKS, ids=range(len(BLOCKS)))
def test_block(code):
    assert "assert" in code
    exec(code, {})
