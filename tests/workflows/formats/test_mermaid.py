from tests.fuzz import seeds
from tests.support.formats import report_of
from workflows.formats.mermaid import write_mermaid


def picture(*texts):
    return write_mermaid([report_of(text).definition for text in texts])


def test_a_graph_shows_its_kinds_and_its_hidden_jumps():
    text = "digraph g { start -> a; a -> end [label=ok]; a [script=ls, retry_target=a] }"
    assert picture(text).splitlines() == [
        "flowchart TD",
        '    n0(["start"])',
        '    n1[/"a"/]',
        '    n2((("end")))',
        "    n0 --> n1",
        '    n1 -->|"ok"| n2',
        '    n1 -.->|"retry_target"| n1',
    ]


def test_text_stays_text():
    drawn = picture(r'digraph g { a [label="\"]\nclick <b> %%{`é`}|#1;"] }')
    assert drawn.splitlines()[1:] == [
        '    n0["#34;#93; click #60;b#62; #37;#37;#123;#96;é#96;#125;#124;#35;1#59;"]'
    ]


def test_several_workflows_are_drawn_apart():
    drawn = picture(seeds.PIPELINE_JSON, seeds.PIPELINE_YAML)
    assert 'subgraph w0 ["Delivery"]' in drawn
    assert 'w0n0 -->|"on_turn_complete"| w0n1' in drawn
    assert 'w1n1 -.->|"on_turn_start, with approval"| w1n0' in drawn
