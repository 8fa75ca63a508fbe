"""Reads the manual's Markdown pages: their code blocks, links and heading anchors."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

CHECKOUT = Path(__file__).parents[2]
PAGES = [*sorted(CHECKOUT.glob("*.md")), *sorted(CHECKOUT.glob("docs/**/*.md"))]
GUIDES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/guides/*.md"))]

# CONTRIBUTING.md says what each of these means.
MARKS = {"not run", "file", "from", "needs torch", "numbers vary", "retry"}


@dataclass(frozen=True)
class Block:
    """A fenced code block, with the marks in the HTML comment before it."""

    line: int
    language: str
    text: str
    marks: dict[str, str]

    @property
    def is_run(self):
        return self.language == "console" and "not run" not in self.marks

    @property
    def is_accounted_for(self):
        """Whether the tests run, save or compare it, or the page says why they cannot."""
        return self.is_run or any(map(self.marks.get, ("not run", "file", "from")))


def page_name(page):
    return str(page.relative_to(CHECKOUT))


def blocks(page):
    return [
        Block(token.map[0] + 1, token.info, token.content, _marks(before))
        for before, token in pairwise([None, *_tokens(page)])
        if token.type in ("fence", "code_block")
    ]


def links(page):
    """The targets of the page's links and images."""
    children = [child for token in _tokens(page) for child in token.children or ()]
    return [target for each in children if (target := each.attrGet("href") or each.attrGet("src"))]


def anchors(page):
    """The anchors that GitHub gives the page's headings."""
    counts = Counter(
        re.sub(r"[^\w\- ]", "", title.content.lower()).replace(" ", "-")
        for opening, title in pairwise(_tokens(page))
        if opening.type == "heading_open"
    )
    return {f"{slug}-{n}" if n else slug for slug, count in counts.items() for n in range(count)}


def _tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def _marks(token):
    """Parses a comment such as `<!-- needs torch; file: a.py -->`."""
    is_html = token is not None and token.type == "html_block"
    comment = is_html and re.fullmatch(r"<!--(.*)-->\s*", token.content, re.DOTALL)
    if not comment:
        return {}
    pairs = (mark.partition(":") for mark in comment[1].split(";"))
    marks = {name.strip(): value.strip() for name, _, value in pairs}
    assert marks.keys() <= MARKS, f"line {token.map[0] + 1} has an unknown mark: {token.content}"
    return marks
