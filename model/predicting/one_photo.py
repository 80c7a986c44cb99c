"""From a photo in any usual form to its described partition, in memory."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from detecture.miner.annotators.base import Annotator
from detecture.miner.annotators.choice import AnnotatorRequest
from detecture.miner.annotators.claude.options import ClaudeOptions
from detecture.miner.annotators.loop import AnnotationStopped, describe
from detecture.miner.imaging.levels import rgb_of
from detecture.miner.imaging.photos import as_rgb, check_size, decode_photo, upright
from detecture.miner.imaging.rejection import Unusable
from detecture.model.memory import plain_full_gpu
from detecture.model.methods import adjusted, load_method
from detecture.model.partition import Method, Partition
from detecture.schemas import Annotation, DetectureError

from .describing import annotated, annotator_for, needs_words, sample_of
from .photo_files import read_photo_file
from .pictures import draw_partition

AnyPhoto = str | Path | Image.Image | np.ndarray


def segment(
    photo: AnyPhoto,
    k: int | None = None,
    *,
    detail: float | None = None,
    method: Method | None = None,
    annotator: str | Annotator | None = "auto",
    claude: ClaudeOptions | None = None,
    model: str | None = None,
    names: str | Path | None = None,
    device: str | None = None,
) -> Partition:
    """Split a file, a Pillow image or an (H, W, 3) RGB array into `k` described regions, or as many as are found."""
    method = adjusted(method or _default_method(device), k, detail)
    pixels = as_pixels(photo)
    request = AnnotatorRequest(annotator or "none", claude, model, device, names)
    with plain_full_gpu():
        chosen = annotator_for(request, method, None)
        partition = method.partition(pixels, k)
        if not (chosen and needs_words(partition, request, chosen)):
            return partition
        annotations: list[Annotation] = []
        if stopped := describe(chosen, [sample_of("photo", pixels, partition)], annotations.append).stopped:
            raise AnnotationStopped(stopped, partition)
    return annotated(partition, annotations[0]) if annotations else partition


def draw(photo: AnyPhoto, partition: Partition) -> Image.Image:
    """The outlined photo and a map of its regions, above a legend."""
    return Image.fromarray(draw_partition(as_pixels(photo), partition))


def as_pixels(photo: AnyPhoto) -> np.ndarray:
    """(H, W, 3) uint8 RGB, upright."""
    try:
        if isinstance(photo, str | Path):
            return decode_photo(read_photo_file(Path(photo).expanduser()))
        image = photo if isinstance(photo, Image.Image) else _image_of(np.asarray(photo))
        check_size(*image.size)
        return np.asarray(as_rgb(upright(image)))
    except Unusable as bad:
        raise DetectureError(f"{photo if isinstance(photo, str | Path) else 'The photo'}: {bad}.") from None


@lru_cache(maxsize=1)
def _default_method(device: str | None) -> Method:
    """It remembers the last photo's features, so that another `k` or `detail` of that photo runs no network."""
    return load_method(device=device)


def _image_of(array: np.ndarray) -> Image.Image:
    if not array.size or array.ndim < 2 or array.shape[2:] not in ((), (1,), (3,), (4,)):
        raise DetectureError(f"A photo's array has the shape (H, W), (H, W, 3) or (H, W, 4), not {array.shape}.")
    if array.dtype.kind == "f" and array.min() >= 0 and array.max() <= 1:
        array = np.rint(array * 255).astype(np.uint8)
    if array.dtype == np.uint16:
        array = rgb_of(array)
    if array.dtype != np.uint8:
        raise DetectureError(f"A photo's array holds uint8, uint16, or floats from 0 to 1. Convert this {array.dtype}.")
    return Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)
