"""What a reviewer may decide. `web/rules.js` holds the editor to the very same."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from detecture.miner.annotators.base import MAX_CHARACTERS, MAX_WORDS, BadAnswer, check_descriptions, tidy

from .history import ACCEPTED, REGIONS, Value, description_of, parts_of


def tidied(parts: Value) -> Value:
    """Until nothing changes, so that what the editor has tidied is not tidied into something else."""
    for _ in range(MAX_CHARACTERS):  # a bound, as each round may take off no more than one "texture of"
        parts, before = parts_of(tidy(description_of(parts))), parts
        if parts == before:
            break
    return parts


def problem_with(subject: str, value: Value, n_regions: int) -> str | None:
    """Why a value cannot stand, whatever else is decided. An edit follows the rules for an annotator's answer."""
    if subject.isdigit() and int(subject) > n_regions:
        return f"there is no region {subject}"
    if value is None or isinstance(value, bool):
        return "it has no region" if subject == ACCEPTED and value and not n_regions else None
    if subject == REGIONS:
        return _problem_with_regions(value, n_regions)
    try:
        check_descriptions([description_of(value)], 1)
    except BadAnswer as bad:
        return str(bad).replace("region 1", f"region {subject}")
    return None


def _problem_with_regions(targets: list[int], n_regions: int) -> str | None:
    if len(targets) != n_regions or max(targets) > n_regions:
        return f"it has {n_regions} regions"
    for label, target in enumerate(targets, 1):
        if target and targets[target - 1] != target:
            return f"region {label} joins region {target}, which does not stay"
    return None if any(targets) else "no region is left"


def twins(as_mined: list[Value], values: dict[str, Value]) -> str | None:
    """The complaint, if an edit reads like another of the regions that stay."""
    seen: dict[str, int] = {}
    for label, mined in enumerate(as_mined, 1):
        stays = not values.get(REGIONS) or values[REGIONS][label - 1] == label
        if stays and (parts := values.get(str(label)) or mined):
            twin = seen.setdefault(description_of(parts).text.casefold(), label)
            if twin != label and (values.get(str(twin)) or values.get(str(label))):
                return f"regions {twin} and {label} have the same description"
    return None


@cache
def rules_for_the_page() -> dict[str, Any]:
    """A browser has another version of Unicode, and other ideas of a space or a letter. So it is given Python's."""
    characters = "".join(map(chr, [*range(0x40000), *range(0xE0000, 0xE1000)]))  # no other plane prints

    def ranges(test: Callable[[str], bool]) -> str:
        spans = (match.span() for match in re.finditer(b"\x01+", bytes(map(test, characters))))
        return "".join(rf"\u{{{ord(characters[start]):x}}}-\u{{{ord(characters[end - 1]):x}}}" for start, end in spans)

    classes = {"space": str.isspace, "alnum": str.isalnum, "digit": str.isdecimal, "printable": str.isprintable}
    return {name: ranges(test) for name, test in classes.items()} | {
        "folds": {one: folded for one in characters[:0x20000] if (folded := one.casefold()) != one},
        "words": MAX_WORDS,
        "characters": MAX_CHARACTERS,
    }
