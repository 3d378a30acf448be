import json
import sys

import pytest
from typer.testing import CliRunner

from monitor.cli.main import build_app
from monitor.errors import InputError
from monitor.sleep.staging.model import load_model
from monitor.training import evaluation, recipe
from tests.training import scored


def run(*arguments):
    app = build_app(["evaluate", "train"])
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_evaluate_pools_its_inputs(tmp_path):
    scored.write_tables(tmp_path, 2)
    expected = evaluation.pooled(
        evaluation.answer([scored.night(0), scored.night(1)], load_model())
    )

    values = json.loads(run("evaluate", tmp_path, "--json").stdout)

    for name in ("epochs", "coverage", "accuracy", "macro_f1", "kappa", "ece"):
        assert values[name] == pytest.approx(getattr(expected, name))
    assert values["confusion"] == expected.confusion.tolist()
    assert (values["subjects"], values["trained_on_subjects"]) == (2, 0)


def test_evaluate_gives_the_kappa_after_correcting_the_least_sure_epochs(tmp_path):
    from sklearn.metrics import cohen_kappa_score

    scored.write_tables(tmp_path, 1)
    [answers] = evaluation.answer([scored.night(0)], load_model())
    truth, stages = answers.night.stages, answers.smoothed.argmax(axis=1)
    found = json.loads(run("evaluate", tmp_path, "--json").stdout)["kappa_after_checking"]
    for percent in (10, 20, 30):
        least_sure = answers.smoothed.max(axis=1).argsort()[: round(len(truth) * percent / 100)]
        stages[least_sure] = truth[least_sure]
        assert found[f"{percent}%"] == pytest.approx(cohen_kappa_score(truth, stages))


def test_evaluate_prints_the_figures_of_a_recording(tmp_path):
    result = run("evaluate", scored.write_recording(tmp_path, "ann"), "--channels", "Fpz-Cz")
    assert all(word in result.stdout for word in ("Kappa", "Confusion", "Recall", "REM"))
    assert "Staging from Fpz-Cz" in result.stderr


def test_evaluate_says_that_the_shipped_model_knows_the_cassette_subjects(shared):
    result = run("evaluate", shared / "sleep" / "cassette" / "SC400_1.measures.csv.gz")
    assert "trained on 1 of these subjects" in result.stderr


def test_each_fold_is_trained_afresh_without_the_subjects_it_scores(tmp_path, monkeypatch):
    scored.write_tables(tmp_path, 3)
    trained = []

    def fit_models(groups, progress):
        trained.extend(map(evaluation.subjects, groups))
        return [load_model()] * len(groups)

    monkeypatch.setattr(recipe, "require_training_stack", lambda: None)
    monkeypatch.setattr(recipe, "fit_models", fit_models)
    values = json.loads(run("evaluate", tmp_path, "--folds", 2, "--json").stdout)
    assert trained == [["s1"], ["s0", "s2"]]
    assert (values["subjects"], values["folds"]) == (3, 2)


def test_train_writes_a_model_and_scores_unseen_subjects(tmp_path, small_recipe):
    scored.write_tables(tmp_path, 3)
    out = tmp_path / "lab.npz"

    result = run("train", tmp_path, "--out", out)

    assert "On unseen subjects" in result.stdout and "Subjects 1," in result.stdout
    assert "100%" in result.stderr
    assert "trained on 3 of these subjects" in run("evaluate", tmp_path, "--model", out).stderr


def test_train_replaces_no_file_unasked_and_leaves_none_when_it_fails(tmp_path, small_recipe):
    out = tmp_path / "lab.npz"
    out.write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        run("train", tmp_path, "--out", out)
    with pytest.raises(InputError, match="holds no recording"):
        run("train", tmp_path, "--out", out, "--overwrite")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_without_the_extra_training_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "optax", None)
    with pytest.raises(InputError, match=r"sleep-monitor\[train\]"):
        run("train", tmp_path, "--out", tmp_path / "lab.npz")
