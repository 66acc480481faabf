import pytest

from nextfold.errors import InputError
from nextfold.settings import Settings
from nextfold.settings.parse import parse_settings, read_experiment


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budgte": 5}, 'Unknown option "budgte". Did you mean "budget"?'),
        ({"algorithms": ["xgboost"]}, 'Did you mean "Xgboost"?'),
        ({"split": "grup"}, 'Did you mean "group"?'),
        ({"budget": "soon"}, '--budget cannot be "soon"'),
        ({"encoding": "rot13"}, "no text encoding"),
        ({"separator": ";;"}, "one ASCII character"),
        ({"positive": []}, "--positive cannot be []"),
    ],
)
def test_one_mistake_gives_one_line(options, message):
    with pytest.raises(InputError) as refusal:
        parse_settings({"target": "y", **options}, Settings)
    assert message in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_single_values_and_numbers_become_lists_of_names():
    settings = parse_settings({"target": 0, "missing": -200, "group": "g", "drop": None}, Settings)
    assert (settings.target, settings.missing, settings.group) == ("0", ("-200",), ("g",))
    assert Settings.model_validate(settings.model_dump(mode="json")) == settings


def test_paths_are_relative_to_the_file(tmp_path):
    path = tmp_path / "experiment.toml"
    path.write_text('data = "in/a.csv"\ntest-data = "b.csv"\ngap = "7d"', encoding="utf-8-sig")
    expected = {"data": tmp_path / "in/a.csv", "test_data": tmp_path / "b.csv", "gap": "7d"}
    assert read_experiment(path) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"gap = 7d", "not valid TOML.*line 1"),
        (b"data = 3", "one path"),
        (b"test-size = 1\ntest_size = 2", "twice"),
        (b'target = "\xf6"', "Save it as UTF-8"),
        (None, "Cannot read"),
    ],
)
def test_a_faulty_file(tmp_path, content, message):
    path = tmp_path / "experiment.toml"
    if content:
        path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_experiment(path)


@pytest.mark.parametrize(
    ("option", "pointer"),
    [
        ("total_time_limit", "use --budget"),
        ("mode", 'engine_options={"mode"'),
        ("n_jobs", "--jobs"),
    ],
)
def test_an_option_of_mljar_gets_its_counterpart(option, pointer):
    with pytest.raises(InputError, match=f"mljar-supervised.*{pointer}"):
        parse_settings({"target": "y", option: 1}, Settings)


def test_a_reference_run_is_found_beside_the_file(tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old" / "run.json").touch()
    path = tmp_path / "experiment.toml"
    for written, meant in (("old", tmp_path / "old"), ("forecast", "forecast")):
        path.write_text(f'reference = "{written}"')
        assert read_experiment(path) == {"reference": meant}
