import pytest

from kandev.utils.markdown import render_markdown

IMAGE = "https://example.com/c.png"


@pytest.mark.parametrize(
    ("text", "address", "label"),
    [
        (f"![chart]({IMAGE})", IMAGE, "chart"),
        (f"![]({IMAGE})", IMAGE, IMAGE),
        (f"![a *b* \\_ <i>]({IMAGE})", IMAGE, "a b _ &lt;i&gt;"),
        (f"![chart][1]\n\n[1]: {IMAGE}", IMAGE, "chart"),
        (f"[![build]({IMAGE})](https://example.com/ci)", "https://example.com/ci", "build"),
    ],
)
def test_an_image_is_a_link_with_its_alt_text(text, address, label):
    link = f'<a href="{address}" rel="noopener noreferrer nofollow">{label}</a>'
    assert render_markdown(text) == f'<div class="markdown"><p>{link}</p>\n</div>'


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("2*3*4", "2*3*4"),
        ("(1+2)*3*(4+5)", "(1+2)*3*(4+5)"),
        ("2*(3+4)*5, 2*3 + 4*5", "2*(3+4)*5, 2*3 + 4*5"),
        ("a**2 + b**2", "a**2 + b**2"),
        ("*so* *it*", "<em>so</em> <em>it</em>"),
    ],
)
def test_stars_within_a_word_stay(text, html):
    assert render_markdown(text) == f'<div class="markdown"><p>{html}</p>\n</div>'
