import numpy as np
import torch

from detecture.model.learning.features import CELL, CHANNELS, WINDOW
from detecture.model.learning.fitting import loss_of
from detecture.model.learning.mistakes import class_ious
from detecture.model.learning.windows import Crops, cut_windows

WORTH, CPU = np.array([0, 1.0, 1.0]), torch.device("cpu")


def test_real_features_have_a_vector_for_each_cell():
    photo, labels = np.zeros((9, 9, 3), np.uint8), np.ones((9, 9), np.uint8)
    [window] = cut_windows(photo, labels, 1, WORTH, np.random.default_rng(0), CPU)
    assert window.features.shape == (WINDOW, WINDOW, CHANNELS) and window.features.isfinite().all()


def test_pixels_features_and_labels_stay_together_through_every_turn(quick):
    random = np.random.default_rng(0)
    labels = random.integers(1, 3, (20, 30), np.uint8).repeat(25, 0).repeat(25, 1)
    photo = np.repeat(np.array([0, 40, 200], np.uint8)[labels][..., None], 3, 2)
    pixels, features, found = Crops(list(cut_windows(photo, labels, 6, WORTH, random, CPU)), WORTH, random).batch(40)
    assert ((pixels[..., 0] > 120) + 1 == found)[found > 0].float().mean() > 0.98
    bright = (pixels[..., 0] > 120).float().unflatten(2, (-1, CELL)).unflatten(1, (-1, CELL)).mean((2, 4))
    assert np.corrcoef(bright.flatten(), features[..., 0].float().flatten())[0, 1] > 0.95


def test_a_single_labelled_pixel_in_a_corner_is_in_every_window_and_crop(quick):
    random, labels = np.random.default_rng(0), np.zeros((900, 700), np.uint8)
    labels[0, -1] = 2
    windows = list(cut_windows(np.zeros((900, 700, 3), np.uint8), labels, 20, WORTH, random, CPU))
    assert all(window.labels.any() for window in windows)
    assert Crops(windows, WORTH, random).batch(30)[2].flatten(1).any(1).all()


def test_unlabelled_pixels_teach_nothing_and_count_for_nothing():
    logits, labels = torch.randn(1, 2, 1, 3, requires_grad=True), torch.tensor([[[1, 0, 2]]], dtype=torch.uint8)
    loss_of(logits, labels).backward()
    assert logits.grad.abs().sum(1).flatten().bool().tolist() == [True, False, True]
    assert class_ious([(np.array([[1, 1, 2, 0]]), np.array([[1, 2, 2, 3]]))], 3) == [0.5, 0.5, None]
