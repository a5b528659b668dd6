"""What each format makes of a text, with no database."""

import random
import re
from types import SimpleNamespace

import pytest

from tests.support.sinks import ChatService
from workflows.deliveries.chat import FORMATS
from workflows.deliveries.chat.markup import plain_to_markdown
from workflows.deliveries.chat.parts import MAX_PARTS

SERVICES = ["slack", "discord", "teams", "mattermost"]
PAGE = "https://kandev.example/channels/news/"
DIGEST = """## This week

**Two** _fixes_ in `a<b`, see [the log](https://example.com/log?a=1&b=2).

1. First
   - ~~inner~~

| Name | State |
| --- | --- |
| api | green |

```py
if a < b: pass
```
"""
RINGING = (
    "@channel @here @all @everyone @ana <!channel> <!here> <@U123> <@123> <@&456> <at>Ana</at> "
    "&#64;channel &amp;#64;here **@**channel a.@all _@here_ `@channel` <x|@here> &lt;!all&gt; "
    "[x](!channel) [@all](https://example.com/@channel) https://example.com/@here\n\n"
    "```\n@channel <!here>\n```"
)


def shown(service, text):
    """The stand-in, once it has been given each part."""
    chat = FORMATS[service]
    request = SimpleNamespace(headers=chat.headers, path="")
    sink, payloads = ChatService(service), chat.payloads(text, PAGE)
    assert all(sink.take(request, payload)[0] < 300 for payload in payloads)
    assert len(sink.shown) == len(payloads)
    return sink


@pytest.mark.parametrize(
    ("service", "expected"),
    [
        (
            "slack",
            "*This week*\n\n*Two* _fixes_ in `a&lt;b`, see "
            "<https://example.com/log?a=1&amp;b=2|the log>.\n\n1. First\n   • ~inner~\n\n"
            "• *Name:* api · *State:* green\n\n```\nif a &lt; b: pass\n```",
        ),
        (
            "discord",
            "### This week\n\n**Two** *fixes* in `a<b`, see "
            "[the log](https://example.com/log?a=1&b=2).\n\n1. First\n   - ~~inner~~\n\n"
            "- **Name:** api · **State:** green\n\n```\nif a < b: pass\n```",
        ),
        (
            "mattermost",
            "#### This week\n\n**Two** *fixes* in `a<b`, see "
            "[the log](https://example.com/log?a=1&b=2).\n\n1. First\n   - ~~inner~~\n\n"
            "- **Name:** api · **State:** green\n\n```\nif a < b: pass\n```",
        ),
        (
            "teams",
            "This week\nTwo fixes in a<b, see the log.\n1. First\n\xa0\xa0\xa0\xa0• inner\n"
            "• Name: api · State: green\nif a < b: pass",
        ),
    ],
)
def test_a_digest_is_in_the_services_own_markup(service, expected):
    assert shown(service, DIGEST).shown == [expected]
    assert shown(service, DIGEST.replace("\n", "\r\n")).shown == [expected]


def test_a_card_has_styles_and_links():
    (payload,) = FORMATS["teams"].payloads("**Red** https://example.com/a_(b).", PAGE)
    bold, _, link, stop = payload["attachments"][0]["content"]["body"][0]["inlines"]
    assert (bold["weight"], stop["text"]) == ("Bolder", ".")
    assert link["selectAction"]["url"] == "https://example.com/a_%28b%29"


@pytest.mark.parametrize("service", SERVICES)
def test_nobody_is_rung(service):
    sink = shown(service, f"{RINGING}\n\nWrite to ana@example.com")
    assert sink.rung == []
    assert "ana@example.com" in sink.shown[0]


@pytest.mark.parametrize("service", ["slack", "discord", "mattermost"])
def test_the_stand_in_would_hear_a_ring(service):
    request = SimpleNamespace(headers=FORMATS[service].headers, path="")
    sink = ChatService(service)
    sink.take(request, {"text": RINGING, "content": RINGING})
    assert sink.rung


def test_an_image_is_only_a_link():
    text = "![chart](https://example.com/c.png) \\![a](https://example.com/d.png)"
    assert shown("mattermost", text).shown == [
        "[chart](https://example.com/c.png) \\![a](https://example.com/d.png)"
    ]


@pytest.mark.parametrize("service", SERVICES)
def test_seeded_texts_fit_lose_no_word_and_ring_nobody(service):
    draw = random.Random(16)
    marks = [" ", " ", "\n", "\n\n", "\n- ", "\n> ", "\n## ", "**", "`", "\n```\n\n", " & ", "😀"]
    marks += [" 営業。", " @here ", " <!channel> ", "_", "~~", "\\", "[", "] "]
    for count in (1, 30, 300, 2_500):
        words = [f"w{number}x" for number in range(count)]
        sink = shown(service, "".join(f"{word} {draw.choice(marks)}" for word in words))
        assert re.findall(r"w\d+x", "".join(sink.shown)) == words
        assert sink.rung == []


@pytest.mark.parametrize("service", SERVICES)
@pytest.mark.parametrize(
    "text",
    [
        "Z" * 17000,
        "😀Z" * 6000,
        "<Z" * 9000,
        f"[Z](https://example.com/{'a' * 5000})",
        ">" * 99 + " Z",
        "[Z]: https://example.com",
        "-\n- ```\n  Z\n  ```",
        " ",
    ],
    ids=lambda text: ascii(text[:8]),
)
def test_an_awkward_text_arrives_whole(service, text):
    assert "".join(shown(service, text).shown).count("Z") == text.count("Z")


def test_code_is_closed_and_opened_again_between_numbered_parts():
    parts = shown("discord", "```\n" + "print('a line')\n" * 300 + "```").shown
    assert len(parts) > 2
    for number, part in enumerate(parts, 1):
        assert part.startswith("```\nprint(")
        assert part.endswith(f"')\n```\n\n({number}/{len(parts)})")


def test_an_endless_text_ends_with_a_link_to_the_rest():
    parts = shown("discord", "word " * 200_000).shown
    assert len(parts) <= MAX_PARTS
    assert f"[Read the rest.]({PAGE})" in parts[-1]


@pytest.mark.parametrize("service", SERVICES)
@pytest.mark.parametrize("formula", ["24*60*60", "x**2+y**2"])
def test_arithmetic_keeps_its_stars(service, formula):
    (payload,) = FORMATS[service].payloads(formula, PAGE)
    if service == "teams":
        (line,) = payload["attachments"][0]["content"]["body"]
        assert "".join(run["text"] for run in line["inlines"]) == formula
    else:
        written = payload.get("text") or payload["content"]
        in_slack = f"`{formula}`" if "**" in formula else formula  # which has no escape
        assert written == (in_slack if service == "slack" else formula.replace("*", r"\*"))


def test_an_image_in_a_link_leads_where_the_link_does():
    text = "[![build](https://example.com/b.svg)](https://example.com/ci)"
    assert shown("slack", text).shown == ["<https://example.com/ci|build>"]


@pytest.mark.parametrize("service", SERVICES)
def test_an_image_is_named_by_its_alt_text(service):
    (text,) = shown(service, "See ![chart](https://example.com/c.png)").shown
    assert "chart" in text
    assert "!" not in text


def test_slack_gets_as_code_a_word_that_it_would_style():
    text = plain_to_markdown("Edit __init__.py and *.md in a_b, 2 * 3")
    assert shown("slack", text).shown == ["Edit `__init__.py` and `*.md` in a_b, 2 * 3"]
