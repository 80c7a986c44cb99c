"""From PHOTO_OR_FOLDER arguments to photos, each with an id of its own in an output folder."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import IO, NamedTuple

from detecture.miner.imaging.levels import Levels
from detecture.miner.imaging.photos import LOSSY_SUFFIXES, read_header
from detecture.miner.imaging.rejection import Reason, Unusable
from detecture.miner.imaging.sets import levels_of_set
from detecture.miner.sources.files.finding import holds_outputs, photos_in
from detecture.miner.support.progress import say
from detecture.schemas import DetectureError
from detecture.schemas.base import digest_of
from detecture.schemas.files import safe_name
from detecture.schemas.results import ResultsInfo

_NAME_BYTES = 200  # leaves room for a suffix in a file name
_NOT_ON_WINDOWS = re.compile(r'[<>:"\\|?*\x00-\x1f]|[. ]$|^(CON|PRN|AUX|NUL|(COM|LPT)[0-9¹²³]) *(\.|$)', re.IGNORECASE)


class PhotoFile(NamedTuple):
    id: str  # with a suffix, a path below the output folder
    path: Path


def find_photos(arguments: str | Path | Iterable[str | Path]) -> list[Path]:
    """The named files, and the photos at any depth in the named folders, each once. Earlier outputs are left out."""
    arguments = [arguments] if isinstance(arguments, str | Path) else arguments
    photos: dict[Path, Path] = {}
    for argument in (Path(argument).expanduser() for argument in arguments):
        if not argument.exists():
            raise DetectureError(f"{argument} does not exist.")
        if argument.is_dir():
            paths = [argument / file.name for file in photos_in(argument)]
        else:
            paths = [] if holds_outputs(_place(argument).parent, _place(argument)) else [argument]
        if not paths:
            say(f"Passed over {argument}: what lies in an output folder is not taken as input.")
        photos |= {_place(path): path for path in paths}
    if not photos:
        raise DetectureError("Name a photo or a folder of photos.")
    return list(photos.values())


def name_photos(
    paths: Sequence[Path], folder: Path, suffixes: Collection[str], remember: bool = True
) -> list[PhotoFile]:
    """Give each photo an id in a folder held by `results_folder`, which remembers it for later calls.

    The id is the stem, with its subfolder where stems clash. It is never one that another photo has,
    in any case of letters, nor one that with any of the `suffixes` names a file that is there already.
    """
    info, home = ResultsInfo.read(folder), folder.resolve()
    ids = {source: id_ for id_, source in info.photos.items()}
    taken = {id_.casefold() for id_ in info.photos}
    places = [_place(path) for path in paths]
    namesakes = defaultdict(list)
    for place in places:
        namesakes[place.stem.casefold()].append(place)
    tops = {stem: Path(os.path.commonpath(group)) for stem, group in namesakes.items() if len(group) > 1}

    def is_free(id_: str) -> bool:
        return id_.casefold() not in taken and not any(os.path.lexists(folder / f"{id_}{end}") for end in suffixes)

    photos = []
    for path, place in zip(paths, places, strict=True):
        source = os.path.relpath(place, home)  # so that photos and results can be moved together
        if source not in ids:
            ids[source] = next(filter(is_free, _candidates(place, tops.get(place.stem.casefold()))))
            taken.add(ids[source].casefold())
        photos.append(PhotoFile(ids[source], path))
    if remember:
        info.replace(photos={id_: source for source, id_ in ids.items()}).write(folder)
    return photos


def read_photo_file(path: Path) -> bytes:
    """A photo's bytes, for `decode_photo`. Both raise `Unusable` for a bad photo."""
    try:
        with path.open("rb") as file:
            read_header(file)  # a film or an archive is refused before it is read
            file.seek(0)
            return file.read()
    except OSError as error:
        raise Unusable(Reason.UNREADABLE_PHOTO, error.strerror or str(error)) from None


def shared_levels(paths: Sequence[Path]) -> dict[Path, Levels | None]:
    """Black and white for photos of more than 8 bits, so that a dark frame among bright ones stays dark."""
    lossless = [path for path in paths if not path.name.lower().endswith(LOSSY_SUFFIXES)]
    return dict(zip(lossless, levels_of_set([partial(_opened, path) for path in lossless]), strict=True))


def _opened(path: Path) -> IO[bytes]:
    return path.open("rb")


def _place(path: Path) -> Path:
    """Where a file is. A link keeps its own name."""
    return path.parent.resolve() / path.name


def _candidates(place: Path, top: Path | None) -> Iterator[str]:
    """Ids for a photo, the plainest first. `top` is the folder that it shares with its namesakes, if it has any."""
    folders = place.parent.relative_to(top).parts if top else place.parent.parts[1:][-1:]
    if top is None:
        yield _id(place.stem)
    yield _id(*folders, place.stem)
    yield _id(*folders, place.name)
    for number in count():
        yield f"{_id(place.stem)}-{digest_of(os.fsencode(place), bytes(number))[:8]}"


def _id(*names: str) -> str:
    parts = (os.fsencode(name)[:_NAME_BYTES].decode(errors="ignore") or "photo" for name in names)
    return "/".join(safe_name(part) if _NOT_ON_WINDOWS.search(part) else part for part in parts)
