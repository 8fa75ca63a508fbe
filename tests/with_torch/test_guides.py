"""The manual's commands that need PyTorch print what it shows."""

import pytest

from docs.pages import PAGES, blocks, page_name
from docs.replay import replay

WITH_TORCH = [page for page in PAGES if any("needs torch" in each.marks for each in blocks(page))]


@pytest.mark.timeout(300)
@pytest.mark.parametrize("page", WITH_TORCH, ids=page_name)
def test_commands_print_what_the_page_shows(page, tmp_path, start_daemon):
    replay(page, tmp_path, start_daemon().directory, with_torch=True)
