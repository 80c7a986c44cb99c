"""What Claude is asked about one sample, and how its reply is read."""

import base64
import json
from typing import Any

from anthropic.types import Message
from pydantic import BaseModel, ValidationError

from detecture.miner.annotators.base import Answer, BadAnswer, check_descriptions, tidy
from detecture.miner.imaging.drawing import draw_overlay
from detecture.miner.imaging.masks import decode_mask
from detecture.miner.imaging.photos import encode_jpeg, shrunk
from detecture.miner.samples import pixels_of
from detecture.schemas import Description, Sample
from detecture.schemas.base import digest_of
from detecture.schemas.errors import first_problem
from detecture.schemas.records import ANNOTATOR_TAGS

from .records import Order

PHOTO_SIDE = 768
OVERLAY_SIDE = 384  # it only has to show where the regions are
OVERLAY_STYLE = 1  # raise this when `draw_overlay` changes what Claude is told
PIXELS_PER_TOKEN, CHARACTERS_PER_TOKEN = 750, 3.5

PROMPT = """\
The first image is a photo. The second marks {count} regions of it. Each is outlined in one colour and numbered; \
it may have several pieces. Describe the surface of each region as it looks in the first image, so that a reader \
could tell it from the others.
name: the material or pattern, 1-3 words.
appearance: colour, pattern and surface state, 4-8 words, without repeating the name.
position: where it lies in the frame, 2-5 words.
Write lower-case phrases. Never mention the outlines or numbers.
tags: only those that apply to the whole photo. collage: several pictures joined. graphic: drawn or rendered. \
object_dominated: objects matter more than surfaces. regions_not_distinct: two regions look alike."""


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


_TEXT = {"type": "string"}
SCHEMA = _object(
    regions={
        "type": "array",
        "items": _object(number={"type": "integer"}, name=_TEXT, appearance=_TEXT, position=_TEXT),
    },
    tags={"type": "array", "items": {"type": "string", "enum": list(ANNOTATOR_TAGS)}},
)


class _Numbered(Description):
    number: int


class _Reply(BaseModel):
    regions: list[_Numbered]
    tags: list[str]


def order_for(sample: Sample, model: str) -> Order:
    count = len(sample.regions)
    words = PROMPT.format(count=count) + json.dumps(SCHEMA)
    asked = repr((words, model, PHOTO_SIDE, OVERLAY_SIDE, OVERLAY_STYLE)).encode()
    key = digest_of(sample.image, decode_mask(sample.label_map).tobytes(), asked)
    sizes = (shrunk((sample.width, sample.height), side) for side in _sides(sample))
    input_tokens = sum(width * height for width, height in sizes) / PIXELS_PER_TOKEN + len(words) / CHARACTERS_PER_TOKEN
    output_tokens = 15 + 40 * count
    thinking = 0 if model.startswith("claude-haiku-4-5") else 1500  # later models think within max_tokens
    return Order(key, count, round(input_tokens), output_tokens, 100 + 2 * output_tokens + thinking)


def pictures_for(sample: Sample) -> tuple[bytes, bytes]:
    """The photo and the overlay, as JPEG."""
    photo_side, overlay_side = _sides(sample)
    photo, _ = pixels_of(sample, photo_side)
    return encode_jpeg(photo, 88), encode_jpeg(draw_overlay(*pixels_of(sample, overlay_side)), 90)


def request_for(sample: Sample, order: Order, model: str) -> Any:
    """The arguments of `messages.create`."""
    sources = (
        {"type": "base64", "media_type": "image/jpeg", "data": base64.b64encode(picture).decode()}
        for picture in pictures_for(sample)
    )
    content = [
        *({"type": "image", "source": source} for source in sources),
        {"type": "text", "text": PROMPT.format(count=order.n_regions)},
    ]
    return {
        "model": model,
        "max_tokens": order.max_tokens,
        "messages": [{"role": "user", "content": content}],
        "output_config": {"format": {"type": "json_schema", "schema": SCHEMA}},
    }


def outcome_of(message: Message, n_regions: int) -> Answer | BadAnswer:
    try:
        return _read_reply(message, n_regions)
    except BadAnswer as bad:
        return bad


def _read_reply(message: Message, n_regions: int) -> Answer:
    if message.stop_reason != "end_turn":
        raise BadAnswer(f"Claude stopped with {message.stop_reason}")
    try:
        reply = _Reply.model_validate_json("".join(block.text for block in message.content if block.type == "text"))
    except ValidationError as error:
        raise BadAnswer(f"the reply is not in the form asked for ({first_problem(error)})") from None
    regions = sorted(reply.regions, key=lambda region: region.number)
    if (numbers := [region.number for region in regions]) != list(range(1, n_regions + 1)):
        raise BadAnswer(f"the reply describes regions {numbers[:12]}, not 1 to {n_regions}")
    descriptions = [tidy(region) for region in regions]
    check_descriptions(descriptions, n_regions)
    tags = {tag.lower() for tag in reply.tags}
    return Answer(descriptions=descriptions, tags=[tag for tag in ANNOTATOR_TAGS if tag in tags])


def _sides(sample: Sample) -> tuple[int, int]:
    """The longest sides of the photo and of the overlay as they are sent."""
    side = min(PHOTO_SIDE, max(sample.width, sample.height))
    return side, min(side, OVERLAY_SIDE, max(200, side * 5 // 8))
