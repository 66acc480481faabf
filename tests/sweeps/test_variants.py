import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor

from nextfold.sweeps.variants import Axes, by_name, expand


@pytest.fixture
def variants(folder, tmp_path):
    def variants(experiment=folder / "shops.toml", options=None, **axes):
        return expand("shops", experiment, Axes(**axes), options or {}, tmp_path / "data")

    return variants


def test_a_grid_and_seeds_multiply(variants):
    found = variants(grid={"final-model": ["refit", "average", "refit"]}, seeds=[1, 2])
    assert [variant.label for variant in found] == [
        "final_model=refit, seed=1",
        "final_model=refit, seed=2",
        "final_model=average, seed=1",
        "final_model=average, seed=2",
    ]


def test_arguments_override_the_sweep_table(variants, folder):
    own = {"grid": {"folds": [2, 3], "blend": [False]}, "seeds": [1, 2]}
    experiment = {"data": folder / "shops.csv", "target": "units", "sweep": own}
    (only,) = variants(experiment, grid={"folds": [4]}, seeds=[7])
    assert only.varied == {"folds": 4, "blend": False, "seed": 7}


@pytest.mark.parametrize("as_file", [True, False])
def test_a_name_changes_with_what_decides_the_result(variants, tmp_path, as_file):
    def name(values, **options):
        table = pd.DataFrame({"y": values})
        table.to_csv(tmp_path / "a.csv")
        return variants(tmp_path / "a.csv" if as_file else table, {"target": "y", **options})[
            0
        ].name

    assert name([1, 2]) == name([1, 2], jobs=3, test=False)
    assert len({name([1, 2]), name([1, 3]), name([1, 2], budget=5), name([1, 2], metric=max)}) == 4


def test_each_value_gets_its_own_rows_and_ids_stay_text(variants):
    found = sorted(variants(each="Shop"), key=lambda variant: variant.experiment)
    assert [variant.experiment for variant in found] == ["shops, shop=007", "shops, shop=7"]
    pieces = [pd.read_parquet(variant.source.data) for variant in found]
    assert [piece.shop.tolist() for piece in pieces] == [["007"] * 60, ["7"] * 60]


def test_each_value_gets_its_own_test_rows(variants):
    later = pd.DataFrame({"day": 70, "shop": ["7", "007", "7"], "price": 1, "noise": 0, "units": 3})
    found = variants(options={"test_data": later}, each="shop")
    rows = {variant.experiment: len(pd.read_parquet(variant.source.test_data)) for variant in found}
    assert rows == {"shops, shop=007": 1, "shops, shop=7": 2}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"each": "shp"}, 'Did you mean "shop"?'),
        ({"grid": {"output": ["a"]}}, "cannot vary --output"),
        ({"grid": {"folds": []}}, "no values"),
        ({"grid": {"seed": [1]}, "seeds": [2]}, "both give the seed"),
        ({"seeds": range(10_001)}, "the limit is 10,000"),
        ({"options": {"data": "absent.csv"}}, "no readable file"),
        ({"options": {"cv": (fold for fold in ())}}, "cannot be sent"),
    ],
)
def test_a_mistake_is_kept_with_its_experiment(variants, arguments, message):
    (only,) = variants(**arguments)
    assert message in only.mistake


def test_files_of_one_name_stay_apart():
    assert list(by_name(["a/x.toml", "b/x.toml", {"name": "y"}])) == ["x", "x (2)", "y"]


def test_the_reference_may_be_an_estimator_but_no_run_folder(tmp_path):
    def mistake(reference):
        experiment = {"data": pd.DataFrame({"y": [1]}), "target": "y", "reference": reference}
        return expand("one", experiment, Axes(), {}, tmp_path)[0].mistake

    (tmp_path / "run.json").touch()
    assert mistake(DummyRegressor()) is None
    assert "cannot read another run's folder" in mistake(tmp_path)
