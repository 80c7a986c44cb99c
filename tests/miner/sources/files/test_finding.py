from pathlib import Path

from detecture.miner import export, mine, review
from detecture.miner.sources.files.finding import photos_in
from detecture.model import predict
from detecture.model.predicting.photo_files import find_photos
from tests.model.fakes import Bands, save_photo


def test_a_project_folder_holds_its_own_photos_and_none_of_our_pictures():
    own = [save_photo(Path(f"photos/{number}.jpg"), number) for number in range(3)]
    Path("photos/run.json").write_text('{"loss": 0.1}')  # another tool's
    run = mine("demo", limit=2, workers=1).run
    review(run)
    exported = export(run, "masks").out
    predict("photos", method=Bands(), annotator=None)

    assert [Path(file.name) for file in photos_in(".")] == find_photos(".") == own
    assert find_photos([*own, *Path("predictions").glob("*.jpg")]) == own
    assert find_photos(exported) == find_photos(exported / "images") == sorted(exported.glob("images/*"))
