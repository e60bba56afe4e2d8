import pytest
from support import SMALL_LLAMA, make_run, wandb_records
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

TASKS = {
    "regression": ["model=lightgbm", "model.n_estimators=5", "data.rows=100", "logger=both"],
    "ranking": [
        "model=lambdamart",
        "model.n_estimators=5",
        "data.queries=20",
        "logger=tensorboard",
    ],
    "language": [
        "model=tiny_llama",
        *SMALL_LLAMA,
        "trainer=debug",
        "data.rows=60",
        "logger=tensorboard",
    ],
}


@pytest.mark.parametrize("task", TASKS)
def test_tensorboard_reads_back_curves_scores_and_charts(task, tmp_path):
    run = make_run(tmp_path, *TASKS[task])
    run.folder.begin(run.config)
    run.execute()

    events, result = EventAccumulator(str(tmp_path / "tensorboard")).Reload(), run.folder.result
    metric, tag = result["metric"], result["metric"].replace("@", "_")
    assert events.Scalars(f"final/test/{tag}")[0].value == pytest.approx(result["metrics"][metric])
    curve = {event.step: event.value for event in events.Scalars(f"val/{tag}")}
    assert curve == pytest.approx(run.evaluator.curves[f"val/{metric}"])
    assert events.Images("charts/predictions")[0].width >= 600
    assert ("samples/text_summary" in events.Tags()["tensors"]) == (task == "language")
    if "logger=both" in TASKS[task]:
        assert f"test/{metric}" in wandb_records(next(tmp_path.glob("wandb/offline-run-*")))
