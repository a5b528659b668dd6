"""Searching for cards."""

from urllib.parse import quote

import pytest

from board.selectors.columns import CARDS_ELSEWHERE
from tests.factories import CardFactory, WorkflowFactory, step

TITLES = {
    "Übersicht prüfen": ["übersicht", "PRÜFEN Über", "u\u0308ber"],
    "ОТЧЁТ за май": ["отчёт", "МАЙ"],
    "ΟΔΟΣ": ["οδος", "οδοσ"],
    "Cafe\u0301 STRASSE": ["CAFÉ", "straße"],
    "İzmir 週報": ["İZMIR", "izmir", "週報"],
    "Größe": ["GRÖSSE"],
    r"é*[a]?\.(^$)%_": ["É*[A]?\\.(^$)%_", "%_"],
    "éxa": ["ÉX"],
}


@pytest.mark.servers
def test_case_is_ignored_in_every_alphabet_and_signs_are_only_signs(api):
    def found(words):
        return [card["title"] for card in api.list(f"cards/?q={quote(words)}")]

    for title in TITLES:
        CardFactory(title=title)
    expected = {words: [title] for title, searches in TITLES.items() for words in searches}
    expected |= {"é*a": [], "é?a": [], "é.a": [], "é_a": [], "é[x]": [], "ubersicht": []}
    assert {words: found(words) for words in expected} == expected
    noted = CardFactory(title="Noted", note="First line.\nÄnderung")
    assert found("änderung") == found(f"#{noted.pk}") == ["Noted"]


def test_a_search_covers_every_board_and_says_where_it_found_what(admin_client):
    other = WorkflowFactory(name="Sales", steps=[step("leads")])
    CardFactory(title="Über uns", step="done")
    CardFactory(title="Lunch", workflow=other)
    for _ in range(CARDS_ELSEWHERE + 1):
        CardFactory(title="Übergabe", workflow=other)
    html = admin_client.get("/?q=über").text
    for words in ("On Board: 1 in Done.", "21 on other boards", "See 21 on Sales", "every board"):
        assert words in html
    assert html.count('id="elsewhere-') == CARDS_ELSEWHERE + 1  # and the heading
    assert "No card matches on Board." in admin_client.get("/?q=lunch").text
    assert "No card matches." in admin_client.get("/?q=dinner").text
    assert "other boards" not in admin_client.get("/?q=über&assignee=writer").text
