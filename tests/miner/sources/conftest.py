from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from detecture.miner import mine
from detecture.miner.classes import Kind
from detecture.miner.sources import open_source
from detecture.miner.stages.recipe import load_recipe
from detecture.schemas import Run
from tests.support import GRASS, PERSON, SKY, TREE, banded_mask, photo_for


@pytest.fixture
def scene():
    """Three textures, a small object and some void, in ADE20K's ids. No turn or flip leaves it the same."""
    mask = banded_mask()
    mask[15:25, :30], mask[50:52, 70:75], mask[:3, 60:] = SKY, PERSON, 0
    return mask


@pytest.fixture
def names():
    return {0: "background", SKY: "sky", TREE: "tree", GRASS: "grass", PERSON: "person"}


@pytest.fixture
def table(tmp_path, names):
    path = tmp_path / "table.csv"
    path.write_text("id,name\n" + "".join(f"{id_},{name}\n" for id_, name in names.items()))
    return path


@pytest.fixture
def put(tmp_path, scene):
    """Write text, bytes or a picture below the test's folder; by default, a photo of the scene."""

    def put(name, content=None, **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = photo_for(scene) if content is None else content
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        else:
            (Image.fromarray(content) if isinstance(content, np.ndarray) else content).save(path, **options)
        return path

    return put


@pytest.fixture
def mined(tmp_path_factory):
    """Mine with no descriptions. The run also has `rows`: its scores by id."""

    def mined(source, **options):
        options = {
            "annotator": "none",
            "recipe": "paper",
            "workers": 1,
            "out": tmp_path_factory.mktemp("run"),
        } | options
        run = Run(mine(source, **options).run)
        run.rows = {row.pop("id"): row for row in run.scores().to_pylist()}
        return run

    return mined


@pytest.fixture
def expected(mined, put, scene):
    """The scene's row of scores, from the source ade20k."""
    put("reference/images/validation/a.jpg")
    put("reference/annotations/validation/a.png", scene)
    row = mined("ade20k", root="reference").rows["a"]
    assert row["accepted"] and row["object_fraction"] > 0
    return row


@pytest.fixture
def listed():
    """Open a source. Gives the corpus, with `labels`: for each id its mask as names of classes, or its fault."""

    def listed(source="folder", **options):
        corpus = open_source(source, load_recipe(), **{"root": "c"} | options)
        names = {id_: info.name for id_, info in corpus.classes.by_id.items() if info.kind != Kind.VOID}
        labels = {
            item.id: np.vectorize(lambda id_: names.get(id_, ""), [object])(item.mask.read()).tolist()
            if item.photo and item.mask and not item.problem
            else str(item.problem or "unpaired")
            for item in corpus.items
        }
        return SimpleNamespace(**vars(corpus), labels=labels)

    return listed


@pytest.fixture
def labels(scene, names):
    """The scene as `listed` gives it."""
    return np.vectorize(lambda id_: names[id_] if id_ else "", [object])(scene).tolist()
