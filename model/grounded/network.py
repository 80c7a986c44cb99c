"""The whole network: language model, Bridge, dustbin and decoder."""

import torch
from torch import Tensor, nn

from detecture.model.checkpoints.presets import Architecture
from detecture.model.networks.pixels import FeatureMaps

from .language import LanguageModel
from .sam2 import Sam2Decoder
from .sam3 import Sam3Decoder


class Network(nn.Module):
    """Always in eval mode, so that no frozen part drops anything. The Bridge's dropout is asked for by `logits`."""

    def __init__(
        self, architecture: Architecture, language_model: LanguageModel, decoder: Sam2Decoder | Sam3Decoder
    ) -> None:
        super().__init__()
        self.architecture, self.language_model, self.decoder = architecture, language_model, decoder
        self.bridge = nn.Sequential(
            nn.Linear(language_model.width, decoder.width), nn.LayerNorm(decoder.width), nn.GELU()
        )
        self.dustbin = nn.Parameter(0.02 * torch.randn(language_model.width))
        self.eval()

    @property
    def device(self) -> torch.device:
        return self.dustbin.device

    def logits(self, features: FeatureMaps, states: Tensor, dropout: torch.Generator | None = None) -> Tensor:
        """(K, D) states -> (1 + K, H, W), the dustbin first. `dropout` is a CPU generator, given only in training."""
        queries = self.bridge(torch.cat([self.dustbin[None], states.float()]))
        if dropout is not None:
            rate = self.architecture.dropout
            queries = queries * (torch.rand(queries.shape, generator=dropout) >= rate).to(self.device) / (1 - rate)
        return self.decoder(features, queries)

    def trained(self) -> dict[str, nn.Parameter]:
        """All that either stage trains, under the names that a checkpoint uses. A name starts with its group."""
        language = self.language_model.vlm.get_decoder()
        return {
            **dict(self.bridge.named_parameters("bridge")),
            **dict(self.decoder.head.named_parameters("head")),
            "dustbin": self.dustbin,
            **{name: parameter for name, parameter in language.named_parameters("lora") if ".lora_" in name},
            "seg.input": self.language_model.seg_input,
            "seg.output": self.language_model.seg_output,
        }
