import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_policies.shaping.shape import clean


@pytest.mark.parametrize(
    "text",
    [
        "List<int>",
        "Map<String, List<B>>",
        "x<y and z>1",
        "a<b and c>d",
        "if n<max then stop",
        "Desk <desk@example.test>",
        "?a=1&copy=2 &amp; more\n\n\n\nlines",
        "usage: copy <source> <table>",
        "<input> is required",
        "Use the <br> tag, or a <div> if you like.",
        "Wrap it in <html> and </html>.",
        "<order><title>Lamp</title><total>5</total></order>",
        '<?xml version="1.0"?><rss><title>News</title></rss>',
        'print("<b>hello</b>")',
        "page = '<html><body>hi</body></html>'",
        '{"body": "<html><body>hi</body></html>"}',
        "Write `<p>text</p>` there.",
        '<p align="center">Logo</p>\n\n```c\n#include <stdio.h>\n```',
        "<function main at 0x7f>",
        "<Response [200]>",
        "<Label id=3 name='bug'>",
        "[<Link href=/a>, <Link href=/b>]",
        "Vec<Div>",
        '<p align="center"><img src="logo.png"></p>\n\n# Title\n\n- one\n- two',
        'See <a href="x">this</a> with a=1&copy=2',
        "| a | b<br>c |",
        "WARN unclosed <script src=x.js>\nERROR disk full",
        '<?xml version="1.0"?><table name="users"><col name="id"/></table>',
        "<address><house-no>12</house-no><zip-code>345</zip-code></address>",
        '<svg><path d="M0"></path></svg>',
        "<template><div>{{ a }}</div></template><script>b</script>",
        '-<p class="a">Hi</p>\n+<p class="b">Hi</p>',
        "page.html:3:  <b>hit</b>",
    ],
)
def test_text_that_is_not_html_is_untouched(text):
    assert clean(text) == text


@pytest.mark.parametrize(
    ("html", "text"),
    [
        (
            "<script>var k=1</script><table><tr><td>12</td><td>5</td></tr></table><pre>  x</pre>",
            "12 | 5\n\n  x",
        ),
        ("<table><tr><th>a<th>b<th>c<tr><td>1<td><td>3</table>", "a | b | c\n1 | | 3"),
        (
            "<!-- note -->\n<!DOCTYPE html><title>T</title><style>p{}</style><p>a &amp;\n b",
            "T\n\na & b",
        ),
        (
            "<div>a</div>\n\n\n<div><br><br><br><br></div><div>b<template>c</template></div>",
            "a\n\nb",
        ),
        ("<ul><li>one<li>t<b>w</b>o</ul>", "one\ntwo"),
        ("<p>10<sup>3</sup> on the 1<sup>st</sup></p>", "10^3 on the 1st"),
        ("<pre><code>if a:\n\t<b>b</b> &lt; 1</code></pre>", "if a:\n\tb < 1"),
        ("the <em>quick</em> fox\n  jumps", "the quick fox\n  jumps"),
        ("one<br>two", "one\ntwo"),
        ("<tr><td>12</td><td>5</td></tr><tr><td>1</td></tr>", "12 | 5\n1"),
        ("<P>One<P>Two<o:p></o:p>", "One\n\nTwo"),
        ("<my-app><p>Hi</p></my-app>", "Hi"),
        ("Hi <b>you</b><script>var k=1</script>", "Hi you"),
        ("<b>Title</b>\nline one\nline two", "Title\nline one\nline two"),
        (
            "[502] url '/a?b=1': <html><style>a{b:c}</style>Down</html>\nList<int>",
            "[502] url '/a?b=1': Down\nList<int>",
        ),
        ("502 Bad Gateway: <html><body><h1>Down</h1></body></html>", "502 Bad Gateway: Down"),
        ("<img src=x onerror=alert(1)>", ""),
    ],
)
def test_html_becomes_readable_text(html, text):
    assert clean(html) == text


def test_sanitising_keeps_only_the_listed_tags():
    html = '<div onclick="x()"><script>bad()</script><b>a</b> <a href="javascript:x()">b</a></div>'
    html += "<div>c &lt;d&gt;</div>"
    assert clean(html, keep_tags=["b", "a"]) == "<b>a</b> <a>b</a>\n\nc &lt;d&gt;"


def test_real_pages_lose_their_markup_and_keep_their_words(public_data):
    pages = {
        file.stem: clean(file.read_text("gbk" if "gbk" in file.name else "utf-8"))
        for file in public_data.glob("html/*/*.html")
    }
    assert len(pages) == 14
    for text in pages.values():  # Tomcat's quote a page's source, so </html> can be their text
        assert text and not re.search(r"</(div|td|h1|title)>|font-family|\n\n\n|[\0-\x08]", text)
    assert "502 Bad Gateway" in pages["nginx-502"] and "处理器" in pages["httpd-handler-zh-gbk"]


@given(
    st.lists(
        st.sampled_from(
            [
                "<p>",
                "</p>",
                "<pre>",
                "<td>",
                "<table>",
                "<br>",
                "<!--",
                "a",
                " ",
                "\n",
                "<",
                ">",
                "<b>",
                "</b>",
                "<frameset>",
            ]
        )
    )
)
def test_any_page_gives_text_without_runs_of_blank_lines(parts):
    assert not re.search(r"\n\n\n|[\0-\x08]", clean("<html>" + "".join(parts)))
