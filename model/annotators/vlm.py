"""A local vision-language model as annotator. It is shown one region at a time, which even a small one can describe."""

import re
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from detecture.miner.annotators.base import Answer, Samples, Save, annotate_each, check_descriptions, tidy
from detecture.miner.annotators.measured.annotator import class_name_of
from detecture.miner.annotators.measured.positions import positions_of
from detecture.miner.samples import pixels_of
from detecture.model.networks.device import pick_device
from detecture.model.networks.loading import QWEN, SMOLVLM, frozen, model_name, pretrained, require_memory
from detecture.model.networks.pixels import squash
from detecture.schemas import Description, Sample

from .crops import inner_rectangle

CROP_SIDE = 448
# A question, the words that the answer is made to start with, and the most words that are kept of the rest.
NAME = "Name the material or surface that fills this picture, in one to three words.", "It is a close-up of", 4
APPEARANCE = "Describe the colour and the pattern of this {name}, in one short sentence.", "Its surface is", 12


class VlmAnnotator:
    """The model gives the appearance, and the name where the corpus has none. The position is measured."""

    def __init__(self, model: str | Path = QWEN, device: str | None = None) -> None:
        self.model, self.device = model_name(model), pick_device(device)
        self.name = f"vlm:{Path(self.model).name if Path(self.model).is_dir() else model}"  # exports must hold no path

    def annotate(self, samples: Samples, save: Save) -> None:
        annotate_each(self.describe, self.name, samples, save, threads=1)

    def describe(self, sample: Sample) -> Answer:
        photo, labels = pixels_of(sample, 2 * CROP_SIDE)
        masks, descriptions = [labels == region.label for region in sample.regions], []
        for region, mask, position in zip(sample.regions, masks, positions_of(masks), strict=True):
            crop = squash(photo[inner_rectangle(mask)] if mask.any() else photo, CROP_SIDE)
            name = class_name_of(region) or _as_name(self._ask(crop, *NAME))
            appearance = self._ask(crop, APPEARANCE[0].format(name=name), *APPEARANCE[1:])
            descriptions.append(tidy(Description(name=name, appearance=appearance, position=position)))
        check_descriptions(descriptions, len(masks))
        return Answer(descriptions=descriptions)

    def _ask(self, crop: np.ndarray, question: str, start: str, most_words: int) -> str:
        network, processor = self._loaded
        turns = [
            {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": question}]},
            {"role": "assistant", "content": [{"type": "text", "text": start}]},
        ]
        prompt = processor.apply_chat_template(turns, continue_final_message=True, tokenize=False)
        inputs = processor(text=[prompt], images=[Image.fromarray(crop)], return_tensors="pt")
        inputs = inputs.to(network.device, network.dtype)
        ids = network.generate(**inputs, do_sample=False, max_new_tokens=2 * most_words)
        return phrase(processor.decode(ids[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True), most_words)

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        require_memory(self.model, self.device, 1.3, f"Name a smaller --model, such as {SMOLVLM}.")
        processor = pretrained(AutoProcessor, self.model, trust_remote_code=False)
        processor.image_processor.do_image_splitting = False  # SmolVLM would enlarge a crop to seventeen tiles
        return frozen(AutoModelForImageTextToText, self.model, self.device), processor


def build(model: str | None, device: str | None) -> VlmAnnotator:
    return VlmAnnotator(model or QWEN, device)


def phrase(answer: str, most_words: int) -> str:
    """An answer's first sentence. One that is too long is cut where a clause ends, if any does."""
    words = re.split(r"[.!?\n]", answer.strip())[0].split()
    text = " ".join(words[:most_words])
    return re.sub(r"(.+)(,| and | with | that | which | on | in ).*", r"\1", text) if len(words) > most_words else text


def _as_name(words: str) -> str:
    return re.sub(r"^(an?|the|some) ", "", words.partition(",")[0].lower())
