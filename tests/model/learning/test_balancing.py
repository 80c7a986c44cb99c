import torch

from detecture.model.learning.balancing import rebalanced
from detecture.model.learning.features import CHANNELS
from detecture.model.learning.network import PixelNetwork
from detecture.model.learning.windows import Window


class ByBrightness(PixelNetwork):
    def forward(self, pixels, features):
        return 20.0 * torch.stack([pixels[..., 0] < 128, pixels[..., 0] >= 128], 1)


def test_a_class_that_strokes_overstate_is_shifted_down_and_whole_masks_shift_nothing():
    pixels, network = torch.zeros(60, 60, 3, dtype=torch.uint8), ByBrightness(2)
    pixels[:, :15] = 255
    whole = 1 + (pixels[..., 0] > 0).byte()
    strokes = whole * (torch.arange(60) < 30)  # half of these labels, and a quarter of the picture

    def shifts(labels):
        copy = rebalanced(network, [Window(pixels, torch.zeros(5, 5, CHANNELS), labels)], torch.device("cpu"))
        return (copy.logits.bias - network.logits.bias).detach()

    assert not shifts(whole).any()
    assert torch.allclose(shifts(strokes), 2 * torch.tensor([1.5] * 4 + [0.5] * 4).log(), atol=0.01)
