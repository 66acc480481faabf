import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import nextfold as nf
from nextfold.features import Context, Reader, text_ridge
from nextfold.features.text import learn_text_features
from nextfold.ngrams import FIRST_SPELLED, Ngrams
from nextfold.scoring import Metric
from nextfold.splits.inner import InnerCuts
from nextfold.table import Schema, Target

N = 600
RANDOM = np.random.default_rng(0)
NOISE, OTHER = RANDOM.normal(size=(2, N))
GOOD = RANDOM.random(N) < 0.5
WORDS = ["".join(RANDOM.choice(list("bdklmnaeiou"), 6)) for _ in range(300)]
CHINESE = [chr(0x4E00 + 7 * code) for code in range(300)]


def texts(marks, words=WORDS, length=8, space=" "):
    """Random words, with each row's mark somewhere among them."""
    random = np.random.default_rng(1)
    rows = [list(random.choice(words, length)) for _ in marks]
    for row, mark in zip(rows, marks, strict=True):
        row.insert(random.integers(length + 1), mark)
    return [space.join(row) for row in rows]


def learned(frame, weights=None, **options):
    """The features of the development rows, their matrix, and the test rows' matrix."""
    plan = nf.plan(frame, target="y", text="note", **options)
    schema = Schema.learn(plan.table, plan.development, plan.settings, group_is_input=False)
    inputs, rows = Reader(schema).inputs(frame), plan.development
    target = Target.learn(plan.table.target, plan.settings)
    features, train = learn_text_features(
        inputs.take(rows),
        target.encode(plan.table.target)[rows],
        weights if weights is None else weights[rows],
        Context(schema.columns, target, Metric.named("rmse"), seed=0),
        InnerCuts.of(plan.table, plan.rule, plan.settings)(rows, 0),
    )
    names = [column.name for column in features.columns(schema.columns)]
    test = features(inputs.take(plan.test)).matrix
    return features, pd.DataFrame(train.matrix, rows, names), pd.DataFrame(test, plan.test, names)


@pytest.mark.parametrize(
    "note",
    [
        texts(np.where(GOOD, "lovely", "awful")),
        texts(np.where(GOOD, "good not bad", "bad not good")),
        texts(np.where(GOOD, "Romance", "Horror"), WORDS[:15], 2, "|"),
        texts(np.where(GOOD, "美味", "难吃"), CHINESE, 12, ""),
        texts(np.where(GOOD, "sson", "ovich"), WORDS, 1, ""),
    ],
    ids=["prose", "word order", "lists", "no spaces", "names"],
)
def test_the_score_finds_the_signal_in_each_kind_of_text(note):
    y = pd.Series(GOOD.astype(int))
    for side in learned(pd.DataFrame({"note": note, "y": y}))[1:]:
        assert abs(side["note score 1"].corr(y)) > 0.9


def test_much_prose_is_read_by_its_words_and_a_sample_of_it_is_fitted(monkeypatch):
    monkeypatch.setattr(text_ridge, "_MOST_SPELLED_WORK", 10_000)
    monkeypatch.setattr(text_ridge, "_MOST_ENTRIES", 10_000)
    kind = np.arange(N) % 4
    note = texts(np.array(["red", "green", "blue", "grey"])[kind], length=20)
    features, *sides = learned(pd.DataFrame({"note": note, "y": [f"c{code}" for code in kind]}))
    assert features.models["note"].vocabulary.buckets.max() < FIRST_SPELLED
    for side in sides:
        best = side.filter(like="score").to_numpy().argmax(axis=1)
        assert np.mean(best == kind[side.index]) > 0.95


def test_a_strong_input_does_not_drown_the_text():
    note = texts(np.where(GOOD, "lovely", "awful"))
    _, _, test = learned(pd.DataFrame({"note": note, "x": OTHER, "y": 50 * OTHER + GOOD}))
    assert test["note score 1"].corr(pd.Series(GOOD)) > 0.9


def test_training_scores_know_neither_their_row_nor_its_group():
    group = np.arange(N) // 6
    note = texts(np.array(WORDS)[group], WORDS[200:], 3)  # each group has a word of its own
    frame = pd.DataFrame({"note": note, "g": group, "y": NOISE[group]})
    assert learned(frame, drop="g")[1]["note score 1"].corr(frame["y"]) > 0.5
    assert abs(learned(frame, group="g")[1]["note score 1"].corr(frame["y"])) < 0.2


def test_training_scores_use_no_later_target(monkeypatch):
    monkeypatch.setattr(text_ridge, "_PENALTIES", np.array([3.0]))  # the one choice made for all
    frame = pd.DataFrame({"note": texts(np.where(GOOD, "up", "down")), "t": np.arange(N)})
    before = learned(frame.assign(y=GOOD + NOISE), time="t")[1]["note score 1"]
    changed = np.where(frame["t"] >= 250, OTHER, GOOD + NOISE)
    after = learned(frame.assign(y=changed), time="t")[1]["note score 1"]
    assert before[:251].std() > 0
    np.testing.assert_allclose(before[:251], after[:251])
    assert not np.allclose(before, after)


def test_heavy_rows_decide_the_score():
    heavy = OTHER > 0.5
    frame = pd.DataFrame(
        {"note": texts(np.where(GOOD, "up", "down")), "y": NOISE / 9 + (heavy == GOOD)}
    )
    assert learned(frame)[2]["note score 1"].corr(pd.Series(GOOD)) < -0.5
    weighted = learned(frame, weights=np.where(heavy, 20.0, 1))[2]
    assert weighted["note score 1"].corr(pd.Series(GOOD)) > 0.5


def test_the_solver_agrees_with_scikit_learn(monkeypatch):
    monkeypatch.setattr(text_ridge, "_relevance", lambda *_: 1)
    counts = Ngrams.of(np.array(texts(GOOD.astype(str)), dtype=object)).texts
    design = text_ridge._design(text_ridge._vocabulary(counts)[0], counts)
    weights = 1 + np.abs(OTHER)
    ours = text_ridge._ridge(design, weights[:, None], (weights * NOISE)[:, None], 3)
    theirs = Ridge(3, fit_intercept=False).fit(design.toarray(), NOISE, weights)
    np.testing.assert_allclose(ours[:, 0], theirs.coef_, atol=1e-3)


def test_a_repeated_text_is_a_category_and_a_single_one_leaves_no_trace():
    note = [WORDS[row % 5] for row in range(N)]
    note[0] = "Zygfryd Xyz"
    frame = pd.DataFrame({"note": note, "y": NOISE, "t": np.arange(N)})
    features, train, test = learned(frame, time="t")
    assert np.isnan(train["note"][0]) and sorted(test["note"].unique()) == [0, 1, 2, 3, 4]
    rare = Ngrams.of(np.array(note[:1], dtype=object)).texts.buckets
    assert not np.isin(rare, features.models["note"].vocabulary.buckets).any()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "note", [["a", ""], ["", "", "", "!"], ["same text"], ["x" * 20_000, "🙂"]]
)
def test_a_blank_text_is_missing_and_any_other_gives_finite_outputs(note):
    frame = pd.DataFrame({"note": np.resize(np.array(note, dtype=object), 40), "y": NOISE[:40]})
    for side in learned(frame)[1:]:
        finite = np.isfinite(side.drop(columns="note"))
        assert finite.eq(frame["note"][side.index] != "", axis=0).all(axis=None)


def test_a_run_learns_from_text_and_keeps_none_of_it(train):
    note = texts(np.where(GOOD, "lovely", "awful"))
    frame = pd.DataFrame({"note": note, "y": 3 * GOOD + 0.3 * NOISE})
    run = train(frame, algorithms=["Linear"])
    new = pd.DataFrame({"note": ["A LOVELY day", "an awful day", None, "unheard of"]})
    predicted = run.predict(new).to_numpy()
    assert predicted[0] > 2 > 1 > predicted[1] and np.isfinite(predicted).all()
    assert predicted[2] == pytest.approx(frame["y"].mean(), abs=0.3)
    assert run.predict(new[:1]).item() == pytest.approx(predicted[0], rel=1e-9)

    files = [path for path in run.path.rglob("*") if path.is_file()]
    assert not any(path.suffix == ".pkl" or b"lovely" in path.read_bytes() for path in files)
    script = (
        "import sys, nextfold, pandas;"
        "nextfold.load(sys.argv[1]).predict(pandas.DataFrame({'note': ['lovely']}));"
        "assert not {'scipy', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, run.path], check=True)
