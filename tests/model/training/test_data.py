from detecture.model.evaluation.datasets import open_dataset
from detecture.model.training.data import TrainingData, base_ids


def test_holding_out_a_half_leaves_the_scenes_that_evaluate_takes(mined_demo):
    with TrainingData() as data:
        data.read([mined_demo], 0, 0.5, False, ())
    dataset = open_dataset(mined_demo)
    assert base_ids(data.train) == sorted(dataset.only("tuning").base_ids)
    assert data.left_out["held out"] == len(dataset.only("held-out").base_ids) > 0


def test_a_least_score_leaves_out_what_an_export_would(mined_demo):
    with TrainingData() as data:
        data.read([mined_demo], 0, 0, False, (), min_score=80)
    assert min(one.sample.score for one in data.train) >= 80 and data.left_out["scored under 80"] > 0
