"""Reading a position, such as "at the bottom", from the end of a description."""

import re
from typing import NamedTuple

import torch
from torch import Tensor

DOWN: dict[str, float] = {"top": 0, "upper": 0, "above": 0, "bottom": 1, "lower": 1, "below": 1, "foreground": 1}
ACROSS: dict[str, float] = {"left": 0, "right": 1}
MIDDLE = {"middle", "centre", "center", "central"}
_OTHER_WORDS = (
    "the of and both far very hand half third part portion area region side sides edge edges corner background "
    "image photo picture frame scene"
)
_WORD = "|".join([*DOWN, *ACROSS, *MIDDLE, *_OTHER_WORDS.split()])
_OPENING = "at|in|on|along|across|down|around|near|towards?|to|above|below|left of|right of|filling|covering"
_POSITION = re.compile(rf"(?:,\s?|\s(?=(?:{_OPENING})\b))(?:(?:{_OPENING})\s)?(?:(?:{_WORD})\b[ -]?){{1,12}}\.?$")
SURE, NEVER = 0.45, 0.85  # "at the top" surely reaches this far down, and never that far


class Request(NamedTuple):
    """A text in two parts: what the texture looks like, and where it lies."""

    look: str
    place: frozenset[str] = frozenset()  # the words of its position

    def misplacement(self, side: int) -> Tensor:
        """(side, side): from 0 where the position holds to 1 where it cannot."""
        return ((self.remoteness(side) - SURE) / (NEVER - SURE)).clamp(0, 1)

    def remoteness(self, side: int) -> Tensor:
        """(side, side): from 0 at the heart of the position to 1 at the far end of the photo."""
        if not self.place:
            return torch.full((side, side), SURE)
        steps = (torch.arange(side) + 0.5) / side
        down, across = ({ends[word] for word in self.place & ends.keys()} for ends in (DOWN, ACROSS))
        if self.place & {"sides", "edges"} and not down and not across:
            rim = _off(steps, {0, 1})
            return torch.minimum(rim[:, None], rim) if "edges" in self.place else rim.expand(side, -1)
        if self.place & MIDDLE:
            down = down or (set() if "down" in self.place else {0.5})
            across = across or (set() if "across" in self.place else {0.5})
        return torch.maximum(_off(steps, down)[:, None], _off(steps, across))


def read_request(text: str) -> Request:
    """Only a closing phrase is a position: in "lines that run from top to bottom", the words belong to the look."""
    text = " ".join(text.lower().split()).removeprefix("texture of ")
    found = _POSITION.search(text)
    if not found or not (look := text[: found.start()].rstrip(", ")) or look.split()[-1] in DOWN | ACROSS:
        return Request(text)
    words = frozenset(re.findall(r"[a-z]+", found.group()))
    return Request(look, words) if words & {*DOWN, *ACROSS, *MIDDLE, "sides", "edges"} else Request(text)


def _off(steps: Tensor, anchors: set[float]) -> Tensor:
    """How far each step along one axis is from the nearest anchor: 0 and 1 are the ends, and 0.5 is the middle."""
    if not anchors:
        return torch.zeros_like(steps)
    distances = torch.stack([(steps - anchor).abs() for anchor in anchors]).amin(0)
    return distances / distances.max()
