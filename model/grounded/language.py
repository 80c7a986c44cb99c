"""The vision-language model: it writes the descriptions, and gives a [SEG] state for each."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from peft import LoraConfig, inject_adapter_in_model
from torch import Tensor, nn
from transformers import DynamicCache

from detecture.model.checkpoints.presets import SEG, Architecture
from detecture.model.networks.pixels import squash
from detecture.model.partition import MAX_REGIONS

from . import blocks

MOST_TOKENS = 300  # in an answer, and so in any one description


class Prefix(NamedTuple):
    """The tokens before the answer: system prompt, image, instruction and the assistant's header."""

    ids: Tensor  # (P,)
    positions: Tensor  # (P,), or (3, P) for Qwen's time, row and column


@dataclass
class Context:
    """A prefix that has been run, so that any number of texts can follow it with no second pass over the image."""

    prefix: Prefix
    cache: DynamicCache
    last: Tensor  # (D,): the state that predicts the answer's first token


class Generation(NamedTuple):
    descriptions: list[str]
    well_formed: bool  # in the right form, and ended by the model itself unless the count was given


class Reading(NamedTuple):
    states: Tensor  # (K, D)
    logits: Tensor  # (T, V): row t predicts target t
    targets: Tensor  # (T,): the answer, and the token that ends it


class LanguageModel(nn.Module):
    """Qwen3-VL or SmolVLM, frozen, with LoRA on its language model and two rows for [SEG]."""

    def __init__(self, vlm: Any, processor: Any, architecture: Architecture, side: int) -> None:
        super().__init__()
        self.vlm, self.processor, self.architecture = vlm.requires_grad_(False), processor, architecture
        self.is_qwen = vlm.config.model_type == "qwen3_vl"
        self.side = side if self.is_qwen else vlm.config.vision_config.image_size  # SmolVLM reads one tile
        self.tokenizer = processor.tokenizer
        self.tokenizer.add_tokens([SEG], special_tokens=True)
        self.seg_id, self.end_id = self.tokenizer.convert_tokens_to_ids(SEG), self.tokenizer.eos_token_id
        # The rows stand beside the vocabulary tables, in float32: small steps would be lost in bfloat16.
        self.seg_input = nn.Parameter(vlm.get_input_embeddings().weight[self.end_id].float().clone())
        self.seg_output = nn.Parameter(vlm.lm_head.weight[self.end_id].float().clone())
        rank = architecture.lora_rank
        lora = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=["q_proj", "v_proj"])
        inject_adapter_in_model(lora, vlm.get_decoder())
        for parameter in vlm.parameters():
            if parameter.requires_grad:
                parameter.data = parameter.data.float()
        self._prefixes: dict[int | None, Prefix] = {}

    @property
    def width(self) -> int:
        return len(self.seg_input)

    @torch.no_grad()
    def look(self, square: np.ndarray) -> Tensor:
        """A squashed photo's image tokens, (L, N, D). Qwen adds layers 1 and up to its first hidden states."""
        pictures = [squash(square, self.side)]
        inputs = self.processor.image_processor(pictures, return_tensors="pt", **self._one_tile).to(self.vlm.device)
        seen = self.vlm.model.get_image_features(inputs["pixel_values"], inputs.get("image_grid_thw"))
        layers = [seen.pooler_output, *seen.get("deepstack_features", ())]
        return torch.stack([layer[0].to(self.vlm.dtype) for layer in layers])

    def begin(self, sight: Tensor, k: int | None = None) -> Context:
        """Run the prefix, with the instruction for exactly `k` textures or else the open one."""
        prefix, cache = self.prefix(k), DynamicCache()
        return Context(prefix, cache, self._run(prefix.ids, prefix.positions, sight=sight, cache=cache)[-1])

    def generate(self, context: Context, k: int | None = None) -> Generation:
        """Greedy and causal. With `k`, the answer may not end before that many blocks, and is cut after them."""
        ids: list[int] = []
        state, ended = context.last, False
        while len(ids) < MOST_TOKENS and not ended:
            logits = self._logits(state)
            if k:
                logits[self.end_id] = -torch.inf
            token = int(logits.argmax())
            if token == self.end_id or ids.count(self.seg_id) == MAX_REGIONS:
                ended = token == self.end_id
                break
            positions = _following(context.prefix, [len(ids)])
            ids.append(token)
            ended = ids.count(self.seg_id) == k
            state = self._run(torch.tensor([token]), positions, cache=context.cache)[-1]
        context.cache.crop(-len(ids))
        text = self.tokenizer.decode(ids, clean_up_tokenization_spaces=False)
        return Generation(blocks.parse(text), ended and blocks.is_well_formed(text))

    def states(self, context: Context, descriptions: Sequence[str]) -> Tensor:
        """Each description's [SEG] state, (K, D), from a block that sees only the prefix and itself."""
        pieces, offsets = self._isolated(descriptions)
        lengths, start = list(map(len, pieces)), len(context.prefix.ids)
        visible = blocks.visibility([start, *lengths])[start:]
        ids = torch.tensor([*chain(*pieces)])
        hidden = self._run(ids, _following(context.prefix, offsets), visible, cache=context.cache)
        context.cache.crop(-len(ids))
        return self._block_states(hidden.split(lengths))

    def read(self, sight: Tensor, descriptions: Sequence[str], k: int | None = None, causal: bool = True) -> Reading:
        """One teacher-forced pass for training: the prefix, the isolated blocks, and then the answer again.

        The second copy gives the language logits. It is read as generation will read it if `causal`, and otherwise
        in isolated blocks, as in the released code.
        """
        prefix = self.prefix(k)
        pieces, offsets = self._isolated(descriptions)
        answer_blocks = self._tokens(blocks.block_texts(descriptions))
        answer = [*chain(*answer_blocks)]
        lengths = [len(prefix.ids), *map(len, pieces)]
        lengths += [len(answer)] if causal else map(len, answer_blocks)
        ids = torch.cat([prefix.ids, torch.tensor([*chain(*pieces), *answer])])
        positions = torch.cat([prefix.positions, _following(prefix, [*offsets, *range(len(answer))])], -1)
        hidden = self._run(ids, positions, blocks.visibility(lengths), sight)
        before, *parts = hidden.split(lengths)
        logits = self._logits(torch.cat([before[-1:], hidden[-len(answer) :]]))
        targets = torch.tensor([*answer, self.end_id], device=logits.device)
        return Reading(self._block_states(parts[: len(pieces)]), logits, targets)

    def prompt_inputs(self, square: np.ndarray, k: int | None = None) -> Any:
        """The processor's own inputs for a squashed photo and the instruction."""
        prompt = self.architecture.prompt
        turns = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": prompt.instruction(k)}]}]
        if prompt.system:
            turns.insert(0, {"role": "system", "content": [{"type": "text", "text": prompt.system}]})
        text = self.processor.apply_chat_template(turns, add_generation_prompt=True, tokenize=False)
        return self.processor(text=[text], images=[square], return_tensors="pt", **self._one_tile)

    def prefix(self, k: int | None) -> Prefix:
        if k not in self._prefixes:  # every squashed photo takes the same tokens
            inputs = self.prompt_inputs(np.zeros((self.side, self.side, 3), np.uint8), k)
            ids = inputs["input_ids"]
            positions = torch.arange(ids.shape[1])
            if self.is_qwen:
                types, grid = inputs["mm_token_type_ids"], inputs["image_grid_thw"]
                positions = self.vlm.model.get_rope_index(ids, types, grid)[0][:, 0]
            self._prefixes[k] = Prefix(ids[0], positions)
        return self._prefixes[k]

    @property
    def _one_tile(self) -> dict[str, Any]:
        return {} if self.is_qwen else {"do_image_splitting": False, "do_resize": False}

    def _tokens(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's tokens and a [SEG]. A text that spells a special token stays text."""
        encoded = self.tokenizer(list(texts), add_special_tokens=False, split_special_tokens=True)["input_ids"]
        return [[*ids[:MOST_TOKENS], self.seg_id] for ids in encoded]

    def _isolated(self, descriptions: Sequence[str]) -> tuple[list[list[int]], list[int]]:
        """The blocks that give the states, and how far after the prefix each of their tokens is placed."""
        if self.architecture.order_free:
            pieces = self._tokens([f" {text}" for text in descriptions])
            return pieces, [offset for piece in pieces for offset in range(len(piece))]
        pieces = self._tokens(blocks.block_texts(descriptions))
        return pieces, list(range(sum(map(len, pieces))))

    def _block_states(self, hidden: Sequence[Tensor]) -> Tensor:
        return torch.stack([block.mean(0) if self.architecture.pooled else block[-1] for block in hidden])

    def _run(
        self,
        ids: Tensor,
        positions: Tensor,
        visible: Tensor | None = None,
        sight: Tensor | None = None,
        cache: DynamicCache | None = None,
    ) -> Tensor:
        """The language model's last states, (T, D), after its final norm. Attention is causal unless `visible`."""
        device, dtype = self.vlm.device, self.vlm.dtype
        ids = ids.to(device)
        options: dict[str, Any] = {}
        is_seg = ids == self.seg_id
        embedded = self.vlm.get_input_embeddings()(ids.masked_fill(is_seg, self.end_id))
        embedded = torch.where(is_seg[:, None], self.seg_input.to(dtype), embedded)
        if sight is not None:
            is_image = ids == self.vlm.config.image_token_id
            embedded = embedded.masked_scatter(is_image[:, None], sight[0])
            if self.is_qwen:
                options |= {"visual_pos_masks": is_image[None], "deepstack_visual_embeds": list(sight[1:])}
        if visible is not None:  # additive, because eager attention misreads a boolean mask
            mask = torch.zeros(visible.shape, dtype=dtype).masked_fill(~visible, torch.finfo(dtype).min)
            options["attention_mask"] = mask[None, None].to(device)
        return self.vlm.get_decoder()(
            inputs_embeds=embedded[None],
            position_ids=positions.unsqueeze(-2).to(device),
            cache=cache,
            use_cache=cache is not None,
            **options,
        ).last_hidden_state[0]

    def _logits(self, hidden: Tensor) -> Tensor:
        """(..., D) -> (..., V) float32, where [SEG] is the last token."""
        words = self.vlm.lm_head(hidden.to(self.vlm.dtype))[..., : self.seg_id]
        return torch.cat([words.float(), (hidden.float() * self.seg_output).sum(-1, keepdim=True)], -1)


def _following(prefix: Prefix, offsets: Sequence[int]) -> Tensor:
    """The positions of text that lies these many tokens after the prefix."""
    return prefix.positions[..., -1:] + 1 + torch.tensor(offsets)
