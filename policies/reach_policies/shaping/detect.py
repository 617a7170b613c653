"""Tell HTML from text that merely holds angle brackets: code, XML, generics, addresses.

When in doubt it is text, since stripping text loses meaning and keeping markup loses none. Every
pattern here runs in linear time.
"""

import re
from enum import Enum
from itertools import islice

_ELEMENTS = frozenset(
    """a abbr address article aside audio b big blockquote body br button canvas caption center
    cite code col colgroup dd del details dfn div dl dt em embed fieldset figcaption figure font
    footer form h1 h2 h3 h4 h5 h6 head header hr html i iframe img input ins kbd label legend li
    link main mark math meta nav noscript object ol optgroup option p path picture pre q s samp
    script section select small source span strike strong style sub summary sup svg table tbody td
    template textarea tfoot th thead time title tr tt u ul var video wbr""".split()  # noqa: SIM905
)
_NEVER_PLACEHOLDERS = frozenset({"br", "hr", "div"})
_TAG = re.compile(r"<(/?)([A-Za-z][\w:-]*+)(\s[^<>]*+|/)?>")
_ATTRIBUTE = re.compile(r"\s++[\w-]++=")
_PROLOGUE = re.compile(r"(?:[\s\ufeff]++|<\?xml[^>]*+>|<!--.*?-->)*+", re.DOTALL)
_PAGE = re.compile(r"<!doctype\s+html|<html[\s>]", re.IGNORECASE)
# As in "502 Bad Gateway: <html><head>…", but not in a string literal or a sentence about HTML.
_PAGE_AFTER_WORDS = re.compile(
    r"(?:[^<`{\[=]{0,300}[\s:])(?=(?:<!doctype\s+html[^>]*+>|<html[^>]*+>)\s*+<)", re.IGNORECASE
)
_CODE_SIGNS = re.compile(r"""[`{}<]|[(=\[,:]\s?[rfb]?["']\s?\0|\0\s?["'][),;\]]""")
_SAMPLED_TAGS = 200


class Markup(Enum):
    BLOCKS = "a page or a fragment, laid out by its tags"
    INLINE = "prose with some tags in it, laid out by its own line breaks"


def find_html(text: str) -> tuple[int, Markup] | None:
    """Where the HTML starts, and of which kind it is."""
    if "<" not in text:
        return None
    start = _PROLOGUE.match(text).end()  # type: ignore[union-attr]
    if _PAGE.match(text, start):
        return start, Markup.BLOCKS
    if words := _PAGE_AFTER_WORDS.match(text):
        return words.end(), Markup.BLOCKS
    tags = list(islice(_TAG.finditer(text, start), _SAMPLED_TAGS))
    names = [tag[2].lower() for tag in tags]
    if not tags or not _are_in_use(tags):
        return None
    foreign = sum(name not in _ELEMENTS and "-" not in name for name in names)
    if tags[0].start() == start:
        is_html = names[0] in _ELEMENTS and foreign * 4 <= len(names) and "\n```" not in text
        return (start, Markup.BLOCKS) if is_html else None
    is_mentioned = text[tags[0].start() - 1] == " " == text[tags[0].end() : tags[0].end() + 1]
    if foreign or is_mentioned or _CODE_SIGNS.search(_TAG.sub("\0", text)):
        return None
    return 0, Markup.INLINE


def _are_in_use(tags: list[re.Match[str]]) -> bool:
    """Whether they act as tags, unlike the placeholders in "copy <source> <table>"."""
    opened = set()
    for tag in tags:
        closes, name, attributes = tag[1], tag[2].lower(), tag[3] or ""
        if name not in _ELEMENTS:
            continue
        if name in opened if closes else _ATTRIBUTE.match(attributes):
            return True
        if name in _NEVER_PLACEHOLDERS and _is_not_quoted(tag):
            return True
        opened.add(name)
    return False


def _is_not_quoted(tag: re.Match[str]) -> bool:
    """Not set off by spaces, as it is in "use the <br> tag"."""
    return tag.string[tag.start() - 1 : tag.start()] != " "
