"""The manual's commands print what it shows, and its links lead somewhere."""

from urllib.parse import unquote, urlsplit

import pytest

from rig.processes import Daemon

from .pages import CHECKOUT, GUIDES, PAGES, anchors, blocks, links, page_name
from .replay import replay

WITH_COMMANDS = [
    page
    for page in PAGES
    if any(block.is_run and "needs torch" not in block.marks for block in blocks(page))
]


@pytest.fixture(scope="module")
def private_daemon(tmp_path_factory):
    """One daemon for all pages, since starting one takes as long as most pages do."""
    with Daemon(tmp_path_factory.mktemp("pages")) as daemon:
        yield daemon


@pytest.fixture
def daemon(private_daemon):
    """That daemon, with no tenants and the default policy, whatever the last page did."""
    yield private_daemon
    private_daemon.clear()
    if any((each.policy, each.preempt) != ("priority", 3) for each in private_daemon.devices()):
        private_daemon.npumux("policy", "priority", "--preempt", 3).check_returncode()


@pytest.mark.parametrize("page", WITH_COMMANDS, ids=page_name)
def test_commands_print_what_the_page_shows(page, tmp_path, daemon):
    replay(page, tmp_path, daemon.directory)


@pytest.mark.parametrize("page", GUIDES, ids=page_name)
def test_each_block_of_a_guide_is_checked_or_says_why_not(page):
    assert [block.line for block in blocks(page) if not block.is_accounted_for] == []


def test_excerpts_are_as_in_their_files():
    excerpts = [block for page in PAGES for block in blocks(page) if "from" in block.marks]
    assert excerpts
    for block in excerpts:
        assert block.text in (CHECKOUT / block.marks["from"]).read_text()


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_relative_links_and_anchors_resolve(page):
    def resolves(link):
        target = page.parent / unquote(link.path) if link.path else page
        return target.exists() and (not link.fragment or link.fragment in anchors(target))

    relative = [link for link in map(urlsplit, links(page)) if not link.scheme]
    assert [link.geturl() for link in relative if not resolves(link)] == []


def test_the_index_lists_every_page():
    docs = CHECKOUT / "docs"
    listed = {docs / urlsplit(link).path for link in links(docs / "README.md")}
    assert set(docs.glob("*/*.md")) - listed == set()
