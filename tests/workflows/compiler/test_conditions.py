import random
from contextlib import suppress

import pytest

from workflows.compiler.conditions import ConditionError, means_failure, parse_condition
from workflows.compiler.ir import Combination, Comparison


def written(condition):
    if isinstance(condition, Comparison):
        return f"{condition.key} {condition.op} <{condition.value}>"
    return f"{condition.op}({', '.join(map(written, condition.of))})"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("outcome=success", "outcome = <succeeded>"),
        (" outcome == FAIL\n", "outcome = <failed>"),
        ("outcome!=partial_success", "outcome != <partially_succeeded>"),
        ("context.outcome=needs_dod", "outcome = <needs_dod>"),
        ("state=success", "state = <success>"),
        ("context.tool.output = all done", "tool.output = <all done>"),
        ("preferred_label=[A] Approve (now)", "preferred_label = <[A] Approve (now)>"),
        ('note=""', "note = <>"),
        (r'note="a && \"b\""', 'note = <a && "b">'),
        ("note='x || y'", "note = <x || y>"),
        ("größe>=-1.5", "größe >= <-1.5>"),
        ("log contains a=b", "log contains <a=b>"),
        (r"(v matches ^(a|b)\d+\))", r"v matches <^(a|b)\d+\)>"),
        ("context.ready", "ready is_true <>"),
        ("!outcome=fail", "not(outcome = <failed>)"),
        ("a=1 || b=2 && c=3", "or(a = <1>, and(b = <2>, c = <3>))"),
        ("(a=1 || b=2) && !c", "and(or(a = <1>, b = <2>), not(c is_true <>))"),
    ],
)
def test_what_a_condition_means(text, expected):
    assert written(parse_condition(text)) == expected


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("outcome=", "expected a value"),
        ("=success", "expected outcome"),
        ("outcome===success", "expected a value"),
        ("outcome success", "expected an operator"),
        ("a=1 and b=2", "join tests with && or ||"),
        ("a=1 & b=2", "join tests with && or ||"),
        ("a=1 &&", "at the end"),
        ("(a=1", "expected ')'"),
        ("a=1)", "before ')'"),
        ('a="open', "expected a value"),
        ("score > high", "compares with a number"),
        ("score > nan", "compares with a number"),
        ("a matches [", "no regular expression"),
        ("a matches x{1001}", "repeats"),
        ("a matches ((x{99}){99}){99}", "repeats"),
        ("__import__('os').getcwd()", "expected an operator"),
        ("!" * 51 + "a", "nested more than 50"),
        ("(" * 2_000, "nested more than 50"),
        ("a=" + "x" * 5_000, "longer than"),
    ],
    ids=lambda text: text[:30],
)
def test_a_faulty_condition_says_why(text, told):
    with pytest.raises(ConditionError) as refusal:
        parse_condition(text)
    assert told in str(refusal.value)


def random_condition(draw, depth=3):
    op = draw.choice(["and", "or", "not", "test"]) if depth else "test"
    gap = draw.choice(["", " ", "\n  "])
    if op == "test":
        sign, value = draw.choice([("=", "a b"), ("!=", "&&"), ("<", "3"), (">=", "0.5")])
        return Comparison(op=sign, key="k.x", value=value), f'context.k.x{gap}{sign}{gap}"{value}"'
    parts = [random_condition(draw, depth - 1) for _ in range(1 if op == "not" else 2)]
    trees, texts = zip(*parts, strict=True)
    inner = f"{gap}{'&&' if op == 'and' else '||'}{gap}".join(texts)
    return Combination(op=op, of=trees), f"{'!' * (op == 'not')}({gap}{inner}{gap})"


def test_a_written_tree_reads_back_as_itself():
    draw = random.Random(1)
    for _ in range(300):
        tree, text = random_condition(draw)
        assert parse_condition(text) == tree, text


def test_any_text_is_read_or_refused():
    draw, read = random.Random(1), 0
    pieces = [*"a1 =!<>()\"'\\[{|&*\n", "&&", "||", " matches ", " contains ", "outcome", "(?"]
    for _ in range(10_000):
        with suppress(ConditionError):
            read += bool(parse_condition("a" + "".join(draw.choices(pieces, k=draw.randint(1, 8)))))
    assert 500 < read < 9_500


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("outcome=fail && x", True),
        ("outcome=fail || outcome!=success", True),
        ("!outcome=success", True),
        ("outcome=fail || x", False),
        ("outcome!=fail", False),
        ("!outcome=fail", False),
        ("state=failed", False),
    ],
)
def test_which_conditions_mean_failure(text, expected):
    assert means_failure(parse_condition(text)) is expected


def test_a_context_key_may_be_compared_with_nothing():
    assert parse_condition("context.a= && b!=") == parse_condition('a="" && b!=""')
