"""Each family of models through its real classes, at a tiny size and with random weights."""

import torch
import transformers as t
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from detecture.model.checkpoints.presets import PRESETS

SIDE = 64
WORDS = """TEXTURE_1: TEXTURE_2: TEXTURE_3: Texture of sky, tree, grass, smooth with strong moderate faint fine grain
without direction, across the top middle bottom light dark blue green system user assistant a cat dog background"""
SPECIAL = ["<|im_end|>", "<|im_start|>", "<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]
CHAT = (
    "{% for turn in messages %}<|im_start|>{{ turn.role }}\n{% for part in turn.content %}"
    "{{ '<|vision_start|><|image_pad|><|vision_end|>' if part.type == 'image' else part.text }}"
    "{% endfor %}<|im_end|>\n{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
LAYER = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}


def tokenizer():
    pieces = Tokenizer(models.BPE())
    pieces.pre_tokenizer, pieces.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(special_tokens=SPECIAL, initial_alphabet=alphabet, show_progress=False)
    pieces.train_from_iterator([WORDS, *PRESETS["paper"].prompt.model_dump().values()], trainer)
    return t.PreTrainedTokenizerFast(tokenizer_object=pieces, eos_token=SPECIAL[0], pad_token=SPECIAL[0])


def save_qwen(folder):
    words = tokenizer()
    text = {"vocab_size": len(words) + 8, "hidden_size": 96, "intermediate_size": 96, "num_hidden_layers": 2}
    text |= {"num_attention_heads": 6, "num_key_value_heads": 6, "head_dim": 16, "initializer_range": 0.1}
    text["rope_parameters"] = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [4, 2, 2]}
    vision = {"depth": 2, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2, "out_hidden_size": 96}
    vision |= {"num_position_embeddings": 16, "deepstack_visual_indexes": [0], "initializer_range": 0.1}
    ids = {"vision_start_token_id": 2, "vision_end_token_id": 3, "image_token_id": 4, "video_token_id": 5}
    torch.manual_seed(0)
    model = t.Qwen3VLForConditionalGeneration(t.Qwen3VLConfig(text_config=text, vision_config=vision, **ids))
    model.lm_head.weight.data.normal_(std=0.5)  # so that frozen rows can still give one token a clear lead
    model.save_pretrained(folder)
    pictures = t.Qwen2VLImageProcessor(patch_size=16, size={"shortest_edge": 32 * 32, "longest_edge": SIDE * SIDE})
    t.Qwen3VLProcessor(pictures, words, t.Qwen3VLVideoProcessor(), chat_template=CHAT).save_pretrained(folder)
    return folder


def save_sam3(folder):
    trunk = LAYER | {"model_type": "sam3_vit_model", "num_hidden_layers": 1, "global_attn_indexes": [0]}
    trunk |= {"image_size": SIDE, "pretrain_image_size": SIDE, "patch_size": 8, "window_size": 4}
    one = LAYER | {"num_layers": 1}
    config = t.Sam3Config(
        vision_config={"backbone_config": trunk, "fpn_hidden_size": 32},
        text_config=_text(max_position_embeddings=32),
        geometry_encoder_config=one,
        detr_encoder_config=one,
        detr_decoder_config=one | {"num_queries": 2},
        mask_decoder_config={"hidden_size": 32, "num_attention_heads": 2},
    )
    torch.manual_seed(0)
    model = t.Sam3Model(config)
    for weight in model.parameters():  # the library's small first values would let nothing of the photo through
        if weight.dim() > 1:
            weight.data.normal_(std=weight[0].numel() ** -0.5)
    model.save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return folder


def save_clip(folder):
    vision = LAYER | {"num_hidden_layers": 8, "image_size": 32, "patch_size": 8}
    torch.manual_seed(0)
    t.CLIPModel(t.CLIPConfig(text_config=_text(), vision_config=vision, projection_dim=16)).save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return folder


def save_siglip(folder):
    vision = LAYER | {"num_hidden_layers": 1, "image_size": 32, "patch_size": 8}
    text = _text() | {"model_type": "siglip_text_model"}
    t.SiglipModel(t.SiglipConfig(text_config=text, vision_config=vision)).save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return folder


def save_dino(folder):
    t.Dinov2Model(t.Dinov2Config(hidden_size=32, num_attention_heads=2, num_hidden_layers=1)).save_pretrained(folder)
    return folder


def save_smolvlm(folder):
    vision = LAYER | {"num_hidden_layers": 1, "image_size": 32, "patch_size": 8}
    config = t.Idefics3Config(text_config=_text() | {"model_type": "llama"}, vision_config=vision, pad_token_id=0)
    t.Idefics3ForConditionalGeneration(config).save_pretrained(folder)
    t.Idefics3Processor(t.Idefics3ImageProcessor(), tokenizer(), chat_template=CHAT).save_pretrained(folder)
    return folder


def _text(max_position_embeddings=16):
    ids = {"bos_token_id": 1, "eos_token_id": 0, "pad_token_id": 0, "vocab_size": len(tokenizer())}
    sizes = {"num_hidden_layers": 1, "max_position_embeddings": max_position_embeddings}
    return LAYER | ids | sizes | {"model_type": "clip_text_model"}
