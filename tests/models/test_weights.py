"""Weights reach every learner, or the learner is refused."""

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import bedside
from bedside import InputError
from bedside.families.kinds import Kind
from bedside.families.outcomes import Outcome
from bedside.models.learners.boosting import train_boosting
from bedside.models.learners.custom import train_custom
from bedside.models.learners.forest import train_forest
from bedside.models.learners.svm import train_svm
from bedside.models.learners.training import TrainingSet, predict

# The outcome follows x in a few heavy rows and z in the many light ones.
rng = np.random.default_rng(0)
X, heavy = rng.normal(size=(240, 2)), np.arange(240) % 4 == 0
y, w = (np.where(heavy, X[:, 0], X[:, 1]) > 0) * 1.0, np.where(heavy, 30.5, 0.5)
SAMPLE = TrainingSet(X, Outcome(Kind.BINARY, y, w), np.arange(240), 3, False)


def scaled(estimator):
    return make_pipeline(StandardScaler(), estimator)


def follows_the_heavy_rows(estimator):
    new = np.random.default_rng(1).normal(size=(500, 2))
    with_x, with_z = np.corrcoef(predict(estimator, new), new.T)[0, 1:]
    return with_x > max(with_z, 0.5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "estimator",
    [
        LinearSVC(),
        scaled(LinearSVC()),
        scaled(scaled(LinearSVC())),
        make_pipeline(make_pipeline("passthrough", StandardScaler()), scaled(LogisticRegression())),
        scaled(CalibratedClassifierCV(LinearSVC())),
        VotingClassifier([("a", LogisticRegression())], voting="soft"),
    ],
)
def test_a_users_estimator_is_trained_with_the_weights(estimator):
    assert follows_the_heavy_rows(train_custom(estimator, SAMPLE, np.random.default_rng(0)).estimator)


@pytest.mark.parametrize("train", [train_svm, train_forest, train_boosting])
def test_a_built_in_learner_is_trained_with_the_weights(train):
    assert follows_the_heavy_rows(train(SAMPLE, np.random.default_rng(0)).estimator)


def test_a_pipelines_scaler_is_weighted_too():
    assert SAMPLE.fit(scaled(LogisticRegression()))[0].mean_ == pytest.approx(np.average(X, 0, w))


@pytest.mark.parametrize(
    "estimator",
    [
        scaled(KNeighborsClassifier()),
        CalibratedClassifierCV(scaled(LinearSVC())),
        scaled(CalibratedClassifierCV(KNeighborsClassifier())),
        GridSearchCV(scaled(LinearSVC()), {"linearsvc__C": [1, 2]}),
        CalibratedClassifierCV(GridSearchCV(LinearSVC(), {"C": [1, 2]})),
        VotingClassifier([("a", scaled(LogisticRegression()))], voting="soft"),
    ],
)
def test_an_estimator_that_would_lose_the_weights_is_refused(estimator):
    table = pd.DataFrame({"x": X[:, 0], "y": y, "w": w})
    with pytest.raises(InputError, match="cannot use weights"):
        bedside.compare(table, "y ~ x", ["simple", ("own", estimator)], weights="w")
