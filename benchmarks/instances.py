"""Seconds a photo and peak memory of `instances`, for 1 and for 100 classes."""

import json
import tomllib

from .measure import DATA, MODEL, ROOT, report, run_benchmark, scratch, timed

PHOTOS = 4


def main() -> None:
    coco = json.loads((DATA / "coco/annotations/instances_train2017.json").read_bytes())
    others = tomllib.loads((ROOT / "model/tides/rivals.toml").read_text())["objects"]
    names = list(dict.fromkeys([*(one["name"] for one in coco["categories"]), *others]))[:100]
    # Photos with a person, so that the one class is there to be found.
    peopled = {one["image_id"] for one in coco["annotations"] if one["category_id"] == 1}
    photos = [DATA / "coco/train2017" / one["file_name"] for one in coco["images"] if one["id"] in peopled][:PHOTOS]
    each = {}
    with scratch() as folder:
        for count in (1, 100):
            cost = timed(
                MODEL, "instances", *photos, "--classes", ",".join(names[:count]), "--out", folder / str(count)
            )
            finished = [path.stat().st_mtime for path in (folder / str(count)).glob("*.found.json")]
            each[count] = (max(finished) - min(finished)) / (PHOTOS - 1)
            report(f"{count} classes: each photo after the first", each[count], "s", most=10)
            report(f"{count} classes: start-up", cost.seconds - PHOTOS * each[count], "s")
            report(f"{count} classes: peak memory", cost.megabytes / 1024, "GB", most=4)
    report("100 classes against 1", each[100] / each[1], most=3)


if __name__ == "__main__":
    run_benchmark(main)
