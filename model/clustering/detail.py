"""How finely a photo is split: one number, from 0 for coarse to 1 for fine."""

from detecture.schemas import DetectureError

DETAIL = 0.5


def check_detail(detail: float) -> None:
    if not 0 <= detail <= 1:
        raise DetectureError(f"--detail must be from 0 to 1, not {detail}.")
