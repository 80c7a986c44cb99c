"""The answer's form, one block for each texture, and which tokens may see which."""

import re
from collections.abc import Sequence

import torch

from detecture.model.checkpoints.presets import SEG
from detecture.model.partition import OPENING

_NUMBER = re.compile(r"\s*TEXTURE_\d+:")


def block_texts(descriptions: Sequence[str]) -> list[str]:
    """The text before each [SEG]. A block owns the line break that leads it."""
    return [("\n" if k > 1 else "") + f"TEXTURE_{k}: {text} " for k, text in enumerate(descriptions, 1)]


def parse(answer: str) -> list[str]:
    """The description before each [SEG] of an answer, however untidy it is."""
    return [" ".join(_NUMBER.split(block)[-1].split()) for block in answer.split(SEG)[:-1]]


def is_well_formed(answer: str) -> bool:
    """Whether an answer is numbered blocks and nothing else, each with a description of its own."""
    descriptions = parse(answer)
    return (
        len(set(descriptions)) == len(descriptions) > 0
        and all(text.startswith(OPENING) for text in descriptions)
        and answer.strip() == "".join(block + SEG for block in block_texts(descriptions))
    )


def with_opening(text: str) -> str:
    """A user's words as the model was taught to read them."""
    return OPENING + re.sub(r"^texture of ", "", " ".join(text.split()), flags=re.IGNORECASE)


def without_anchor(text: str) -> str:
    """A description less its leading name, unless that is all there is."""
    return OPENING + rest if (rest := text.partition(", ")[2]) else text


def visibility(lengths: Sequence[int]) -> torch.Tensor:
    """(T, T) bool for a prefix and then blocks of these lengths: a token sees the prefix and its own block so far."""
    block = torch.arange(len(lengths)).repeat_interleave(torch.tensor(lengths))
    return ((block[None] == 0) | (block[None] == block[:, None])).tril()
