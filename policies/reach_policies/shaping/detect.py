"""Tell HTML from text that merely holds angle brackets: code, XML, logs, Markdown, addresses.

When in doubt it is text, since stripping text loses meaning and keeping markup loses none. Every
pattern here runs in linear time.
"""

import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

_INLINE = frozenset(
    """a abbr b big cite code del dfn em font i img ins kbd mark q s samp small span strike strong
    sub sup time tt u var wbr""".split()  # noqa: SIM905
)
_ELEMENTS = _INLINE | frozenset(
    """address article aside audio blockquote body br button canvas caption center col colgroup dd
    details div dl dt embed fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 head header hr
    html iframe input label legend li link main meta nav noscript o:p object ol optgroup option p
    path picture pre script section select source style summary svg table tbody td template
    textarea tfoot th thead title tr ul video""".split()  # noqa: SIM905
)
_VOID = ("img", "input", "meta", "link", "embed")
_OFTEN_UNCLOSED = ("br", "hr", "p", "li", "td", "div")
_SAMPLED_TAGS = 200
_MAX_WORDS_BEFORE = 2000

_TAG = re.compile(r"<(/?)([A-Za-z][\w:-]*+)(\s[^<>]*+|/)?>")
_PROLOGUE = re.compile(r"(?:[\s\ufeff]++|<\?xml[^>]*+>|<!--.*?-->)*+", re.DOTALL)
_PAGE = re.compile(r"<!doctype\s+html|<html[\s>]", re.IGNORECASE)
_WHOLE_PAGE = re.compile(r"(?:<!doctype\s+html|<html)[^<>]*+>\s*+<[^/]", re.IGNORECASE)
_PAGE_END = re.compile(r"</html\s*+>(?!\s*+<)", re.IGNORECASE)
_STARTS_AS_CODE = re.compile(r"""\s*+(?:\{|\[\s*+["{\[])|[^`]*+`""")
_MARKDOWN = re.compile(r"^(?:#{1,6} |[-*] |\|)|`|\]\(", re.MULTILINE)
_VERBATIM = re.compile(r"<(?:pre|code|script|style|textarea)\b", re.IGNORECASE)
_SCRIPT = re.compile(r"<(script|style)\b[^<>]*+>[^<]*+</\1>", re.IGNORECASE)
# In prose whose tags have been replaced by NUL: operators, string literals, diffs and grep output.
_CODE_SIGNS = re.compile(
    r"""[{}<=]|[(\[,:]\s?[rfb]?["']\s?\0|\0\s?["'][),;\]]|^[-+]\s*+\0|:\d++:\s*+\0""", re.MULTILINE
)


class Found(NamedTuple):
    start: int
    end: int
    is_prose: bool  # laid out by its own line breaks, not by its tags


def find_html(text: str) -> Found | None:
    if (first := text.find("<")) < 0:
        return None
    start = _PROLOGUE.match(text).end()  # type: ignore[union-attr]
    if _PAGE.match(text, start):
        return _page(text, 0)
    if first < _MAX_WORDS_BEFORE and _WHOLE_PAGE.match(text, first):
        words = text[:first].rstrip()  # as in "502 Bad Gateway: <html>…"
        return (
            None
            if words.endswith(("'", '"')) or _STARTS_AS_CODE.match(words)
            else _page(text, first)
        )
    tags = list(islice(_TAG.finditer(text, start), _SAMPLED_TAGS))
    names = [tag[2].lower() if tag[2].isupper() else tag[2] for tag in tags]  # not Label or Div
    if "<?xml" in text[:start] or not _are_in_use(tags, names) or _is_markdown(text):
        return None
    known = sum(name in _ELEMENTS for name in names)
    custom = sum("-" in name for name in names)
    if tags[0].start() != start:
        is_html = known == len(names) and _is_prose(text, tags[0], names)
        return Found(0, len(text), is_prose=True) if is_html else None
    is_source_file = names[0] == "svg" or (
        names[0] in ("template", "script") and "template" in names
    )
    is_html = (
        (names[0] in _ELEMENTS or "-" in names[0])
        and 4 * (known + custom) >= 3 * len(names)
        and known >= custom
        and not is_source_file
    )
    return Found(0, len(text), _INLINE.issuperset(names)) if is_html else None


def _page(text: str, start: int) -> Found:
    end = _PAGE_END.search(text, start)
    return Found(start, end.end() if end else len(text), is_prose=False)


def _are_in_use(tags: list[re.Match[str]], names: list[str]) -> bool:
    """Whether they act as tags, unlike those in "copy <source> <table>" or "<table id=3>"."""
    opened: Counter[str] = Counter()
    for tag, name in zip(tags, names, strict=True):
        if tag[1]:
            if opened[name] and name in _ELEMENTS:
                return True
            continue
        opened[name] += 1
        if name in _VOID and "=" in (tag[3] or ""):
            return True
        if name in _OFTEN_UNCLOSED and (
            opened[name] > 1 or (name == "br" and not _is_set_off(tag))
        ):
            return True
    return False


def _is_set_off(tag: re.Match[str]) -> bool:
    """Talked about, as in "use the <br> tag"."""
    return tag.string[tag.start() - 1 : tag.end() + 1] == f" {tag[0]} "


def _is_markdown(text: str) -> bool:
    return "\n```" in text or bool(_MARKDOWN.search(text) and not _VERBATIM.search(text))


def _is_prose(text: str, first: re.Match[str], names: list[str]) -> bool:
    if _is_set_off(first) and names.count("br") < 2:
        return False
    rest = _TAG.sub("\0", _SCRIPT.sub("\0", text))
    return not (_CODE_SIGNS.search(rest) or _MARKDOWN.search(rest))
