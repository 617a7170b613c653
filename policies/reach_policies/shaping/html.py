"""Strip HTML to its text, or sanitise it to a few tags."""

import re
from collections.abc import Collection
from itertools import accumulate

from selectolax.lexbor import LexborHTMLParser, LexborNode

from reach_policies.errors import TooNested

MAX_NESTING = 2_000  # the parser's time grows with the square of this
_UNSEEN = ["script", "style", "template", "noscript", "iframe", "svg", "noembed", "noframes"]
_NESTING = re.compile(
    r"<(/?)(?:div|span|ul|ol|dl|table|section|article|blockquote|center)[\s>]", re.IGNORECASE
)

# Layout is written into the tree as control characters, which outlast the collapsing of spaces.
_LINE, _PARAGRAPH, _BREAK, _KEPT_SPACE, _KEPT_TAB = "\1\2\3\4\5"
_AROUND = {
    **dict.fromkeys(("p", "h1", "h2", "h3", "h4", "h5", "h6"), _PARAGRAPH),
    **dict.fromkeys(("pre", "blockquote", "table", "title"), _PARAGRAPH),
    **dict.fromkeys(("div", "li", "ul", "ol", "dl", "dt", "dd", "tr", "caption", "hr"), _LINE),
    **dict.fromkeys(("section", "article", "aside", "header", "footer", "nav", "main"), _LINE),
    **dict.fromkeys(("form", "fieldset", "legend", "option", "figure", "figcaption"), _LINE),
    **dict.fromkeys(("address", "details", "summary", "center"), _LINE),
    **dict.fromkeys(("button", "label", "select", "textarea", "input", "img"), " "),
}
_LAID_OUT = frozenset({*_AROUND, "br", "sup", "td", "th"})
_GAP = re.compile("[\1-\3][ \1-\3]*+")
_TABLE_PART = re.compile(r"\s*+<(?:t[dhr]|thead|tbody|tfoot|caption)[\s>]", re.IGNORECASE)
_EXPONENT = re.compile(r"[-−+]?\d")
_BLANK_LINES = re.compile(r"\n(?:[^\S\n]*+\n){2,}+")


def strip(html: str, is_prose: bool) -> str:
    root = _laid_out(html, is_prose, kept=set())
    root.insert_child(" ")  # text_lexbor() raises where there is no text
    return _finish(root.text_lexbor())


def sanitize(html: str, is_prose: bool, keep_tags: Collection[str]) -> str:
    """bleach alone would keep the text of scripts, and run together that of the tags it drops."""
    import bleach

    kept = {tag.lower() for tag in keep_tags}
    text = _finish(_laid_out(html, is_prose, kept).html or "")
    return _BLANK_LINES.sub("\n\n", bleach.clean(text, tags=kept, strip=True)).strip()


def _laid_out(html: str, is_prose: bool, kept: set[str]) -> LexborNode:
    root = _parse(html)
    if is_prose:
        _keep_spacing(root)
    else:
        for node in root.css("pre:not(pre *), textarea"):
            _keep_spacing(node)
    dropped = _LAID_OUT - kept
    for node in [node for node in root.traverse() if node.tag in dropped]:
        _mark_layout(node)
    return root


def _parse(html: str) -> LexborNode:
    if html.count("<") > MAX_NESTING:
        depths = accumulate(-1 if closes else 1 for closes in _NESTING.findall(html))
        if max(depths, default=0) > MAX_NESTING:
            raise TooNested(f"its HTML nests deeper than the limit of {MAX_NESTING:,} elements")
    # Outside a table the parser drops row and cell tags, which would run 12 and 5 together.
    tree = LexborHTMLParser(f"<table>{html}" if _TABLE_PART.match(html) else html)
    tree.strip_tags(_UNSEEN)
    assert tree.root  # the parser makes one for any input
    return tree.root


def _mark_layout(node: LexborNode) -> None:
    tag = node.tag or ""
    if mark := _AROUND.get(tag):
        node.insert_before(mark)
        node.insert_after(mark)
    elif tag == "br":
        node.insert_before(_BREAK)
    elif tag == "sup":
        if _EXPONENT.match(node.text(deep=False)):  # 10 cubed is not 103
            node.insert_before("^")
    elif _has_cell_before(node):
        node.insert_before(" | ")


def _has_cell_before(cell: LexborNode) -> bool:
    before = cell.prev
    while before and not before.is_element_node:
        before = before.prev
    return before is not None


def _keep_spacing(node: LexborNode) -> None:
    for inner in list(node.traverse(include_text=True)):
        if text := inner.text_content:
            kept = text.replace("\n", _BREAK).replace(" ", _KEPT_SPACE).replace("\t", _KEPT_TAB)
            inner.replace_with(kept)


def _line_breaks(gap: re.Match[str]) -> str:
    return "\n\n" if _PARAGRAPH in gap[0] or gap[0].count(_BREAK) > 1 else "\n"


def _finish(text: str) -> str:
    text = _GAP.sub(_line_breaks, " ".join(text.split())).replace(" \n", "\n").strip()
    text = text.replace(_KEPT_SPACE, " ").replace(_KEPT_TAB, "\t")
    return _BLANK_LINES.sub("\n\n", text)
