"""The page and `--apply` are written in two languages, and must agree on all that a reviewer can do."""

import random
from datetime import UTC, datetime
from itertools import product

from detecture.miner.reviewing.merging import Change, merge
from detecture.miner.reviewing.rules import problem_with, tidied, twins

ODD = [*" .,;#_-|<[]2٣²Ⅷ", *"\t\n\x1c\x85\xa0\u2003\u200b\ufeff\xad\u0301\u0345\ue000", *"苔🌿🫩𐐀\U000e0100"]
WORDS = ["texture of", "Texture Of ", "region ", "regİon #", "REGıON ", "[SEG]", "[ſeg]", "moss", "é", "ab " * 13]
TWINS = ["Straße", "STRASSE", "ΟΔΟΣ", "οδοσ", "ﬁr", "fir", "İ", "i̇", "ı", "I", "ẞ", "ss"]


def test_the_editor_accepts_exactly_what_applying_does(visit, run):
    rng, page = random.Random(0), visit(run)

    def part():
        pools = [ODD, WORDS, WORDS, ["x" * 140, "𐐀" * 140, "fern", "fern", chr(rng.randrange(0xE000, 0x33000))]]
        return "".join(rng.choice(rng.choice(pools)) for _ in range(rng.randint(1, 3)))

    typed = [[part(), part(), part()] for _ in range(4000)]
    kept = [tidied(parts) for parts in typed]
    assert page.js("(all) => all.map(tidied)", typed) == kept == list(map(tidied, kept))
    verdicts = [not problem_with("1", parts, 3) for parts in kept]
    assert page.js("(all) => all.map((parts) => !problemWith('1', parts))", kept) == verdicts
    assert 400 < sum(verdicts) < 3600

    layouts = list(product(range(4), repeat=3))
    sound = [not problem_with("regions", list(targets), 3) for targets in layouts]
    assert page.js("(all) => all.map((targets) => !problemWith('regions', targets))", layouts) == sound

    def text():
        return rng.choice([None, *([name, "a", "b"] for name in TWINS)])

    cases = [
        ([text(), text(), text()], {"1": text(), "3": text(), "regions": rng.choice([None, [1, 1, 3]])})
        for _ in range(500)
    ]
    alike = [bool(twins(*case)) for case in cases]
    assert page.js("(all) => all.map((one) => Boolean(twins(...one)))", cases) == alike and any(alike)


def test_the_page_merges_as_applying_does(visit, run):
    rng, cases, outcomes = random.Random(0), [], []

    def text():
        return rng.choice([None, *([name, appearance, "c"] for name in "abc" for appearance in "ab")])

    def time(at):
        return datetime.fromtimestamp(at, UTC)

    for _ in range(3000):
        mine, was, original, theirs, as_mined = (text() for _ in range(5))
        earlier, times = {at: text() for at in (1, 2) if rng.random() < 0.3}, rng.sample([1, 2, 3, 5], rng.randrange(3))
        change = Change(
            "id", "digest", "1", time(4), mine, was, {time(at): one for at, one in earlier.items()}, original
        )
        value, clash = merge(change, theirs, list(map(time, times)), as_mined)
        outcomes.append({"value": value, "clash": clash})
        listed = [{"at": at, "value": one} for at, one in earlier.items()]
        stored = {"subject": "1", "at": 4, "value": mine, "was": was, "original": original, "earlier": listed}
        cases.append([stored, theirs, times, as_mined])
    assert visit(run).js("(all) => all.map((one) => merge(...one))", cases) == outcomes
