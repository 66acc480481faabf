from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from nextfold.audit import audit
from nextfold.planning import plan

N = 600
GROUP = np.arange(N) // 10
DAYS = pd.date_range("2023-01-01", periods=N)


def noise(seed, size=N):
    return np.random.default_rng(seed).normal(size=size)


def table(**columns):
    return pd.DataFrame({"a": noise(0), "b": noise(1), "y": noise(0) + noise(2), **columns})


def cautions(frame, **options):
    findings = plan(frame, target="y", **options).findings
    return {finding.id: finding.message for finding in findings if finding.status == "caution"}


@pytest.mark.parametrize("task", ["regression", "binary", "multiclass"])
@pytest.mark.parametrize("rows", [60, 400, 3000])
def test_independent_rows_raise_no_caution(task, rows):
    random = np.random.default_rng(rows)
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 80, rows),
            "colour": random.choice(list("abcde"), rows),
            "size": random.normal(size=rows),
            "customer_id": random.integers(0, rows // 3, rows),
            "joined": random.choice(DAYS, rows),
        }
    )
    y = frame.age / 10 + 2 * (frame.colour == "a") + random.normal(size=rows)
    if task != "regression":
        y = pd.qcut(y, 2 if task == "binary" else 3, labels=False).map("c{}".format)
    assert cautions(frame.assign(y=y)) == {}
    assert cautions(frame[["age", "colour"]].assign(y=y)) == {}


@pytest.mark.parametrize("ids", [GROUP, [f"k{code}" for code in GROUP]])
def test_an_unnamed_id_is_found_even_behind_a_strong_input(ids):
    frame = table(ref=ids, y=5 * noise(0) + noise(3)[GROUP] + noise(2)).sample(
        frac=1, random_state=0
    )
    assert "Add --group ref" in cautions(frame)["unnamed-group"]
    assert "Add --group ref" in cautions(frame, drop="ref")["unnamed-group"]
    assert "Use --split group" in cautions(frame, group="ref", split="kfold")["unnamed-group"]
    assert cautions(frame, group="ref") == {}


@pytest.mark.parametrize("signal", [np.arange(N) / 200, np.sin(np.arange(N) / 5)])
def test_an_unnamed_date_is_found(signal):
    frame = table(**{"sold on": DAYS}, y=signal + noise(2)).sample(frac=1, random_state=0)
    assert "Add --time 'sold on'" in cautions(frame)["unnamed-time"]
    assert cautions(frame, time="sold on") == {}


def test_codes_given_out_in_turn_are_an_id_even_when_neighbours_are_alike():
    code = np.tile(np.arange(150), 4)
    assert "--group n" in cautions(table(n=code, y=code / 50 + noise(2)))["unnamed-group"]


@pytest.mark.filterwarnings("error")
def test_extreme_and_empty_inputs_are_audited_quietly():
    frame = table(
        huge=noise(7) * 1e305, endless=np.where(noise(8) > 0, np.inf, 1), empty=np.nan, t=DAYS
    )
    assert cautions(frame) == cautions(frame, time="t") == {}


def test_duplicates_are_counted_unless_a_group_holds_them_together():
    twice = pd.concat([table(g=GROUP)] * 2, ignore_index=True)
    made = plan(twice, target="y", drop="g")
    twins = np.isin(made.test % N, made.development % N).sum()
    assert f"{twins} of 240 test rows" in cautions(twice, drop="g")["duplicate-rows"]
    assert cautions(twice, group="g") == {}


def test_a_renamed_copy_of_the_group_id_is_flagged():
    frame = table(g=GROUP, alias=[f"m{code * 7}" for code in GROUP], region=GROUP % 2)
    message = cautions(frame, group="g")["group-copy"]
    assert '"alias"' in message and "48 values for 48 groups" in message
    assert "region" not in message


def test_a_random_label_for_each_group_is_no_leak_across_groups():
    frame = table(g=GROUP, mark=noise(4)[GROUP], y=noise(5)[GROUP] > 0)
    assert cautions(frame, group="g") == {}


def test_a_row_counter_is_flagged_but_a_day_number_is_not():
    frame = table(n=np.arange(N), t=DAYS)
    assert '"n" counts the rows' in cautions(frame.sample(frac=1, random_state=0))["row-counter"]
    assert cautions(frame, time="t") == {}
    assert "row-counter" in cautions(frame.assign(t=DAYS[GROUP]), time="t")


def test_a_missing_class_is_named_with_its_fold():
    y = np.where(np.arange(N) >= 440, "late", np.where(noise(2) > 0, "p", "q"))
    message = cautions(table(t=DAYS, y=y), time="t", folds=2)["missing-classes"]
    assert 'Class "late" is missing from the training rows of fold 1, fold 2' in message
    assert 'class "late" is missing from the validation rows of fold 1' in message


def test_a_class_of_one_group_stays_in_development_and_is_named():
    y = np.where(GROUP == 7, "rare", np.where(noise(2) > 0, "p", "q"))
    made = plan(table(g=GROUP, y=y), target="y", group="g")
    (fold,) = [i for i, fold in enumerate(made.folds, start=1) if 70 in fold.validation]
    assert f'"rare" is missing from the training rows of fold {fold};' in str(made)


def test_sharply_shifted_inputs_are_named():
    late = np.arange(N) >= 480
    frame = table(t=DAYS, b=noise(1) + 5 * late, kind=np.where(late, "new", "old"))
    message = cautions(frame, time="t")["input-shift"]
    assert '"b"' in message and '"kind"' in message and '"a"' not in message


@pytest.mark.parametrize("rule", ["time-per-group", "leave-one-period-out", "hybrid"])
def test_rules_that_see_later_time_say_so(rule):
    frame = table(g=GROUP, t=DAYS)
    assert "later calendar time" in cautions(frame, group="g", time="t", split=rule)["look-ahead"]


@pytest.mark.parametrize("y", [noise(2), np.where(noise(2) > 0, "p", "q")])
def test_no_check_reads_test_targets(y):
    made = plan(table(y=y, ref=GROUP, t=DAYS, leak=y), target="y")
    blanked = made.table.target.mask(np.isin(np.arange(N), made.test))
    changed = replace(made.table, target=blanked, frame=made.table.frame.assign(y=blanked))
    assert audit(changed, made, made.settings) == made.findings


def test_a_measurement_of_each_patient_is_no_copy_of_the_id():
    age = np.random.default_rng(0).permutation(np.arange(18, 98))[GROUP]
    assert cautions(table(g=GROUP, age=age, weight=noise(4)[GROUP]), group="g") == {}
    assert '"n"' in cautions(table(g=GROUP, n=1000 + 7 * GROUP), group="g")["group-copy"]


def test_related_scores_that_agree_by_chance_are_no_duplicates():
    ill = (noise(2) > 0.5)[:, None]
    scores = np.where(ill, 5, 0.3) * np.abs(np.random.default_rng(0).normal(size=(N, 9)))
    frame = pd.DataFrame(scores.round()).assign(y=noise(3))
    assert frame.drop(columns="y").duplicated().mean() > 0.4
    assert cautions(frame) == {}


def test_drift_that_the_folds_also_see_is_no_shift():
    assert cautions(table(t=DAYS, b=noise(1) + np.arange(N) / 20), time="t") == {}


def test_a_year_of_birth_is_not_the_time_of_a_row():
    random = np.random.default_rng(0)
    born, seen = random.integers(1940, 2000, N), random.integers(2015, 2020, N)
    assert cautions(table(year_born=born, year=seen, y=born / 10 + noise(2))) == {}


SITE = np.arange(N) // 40
PATIENT = np.arange(N) // 4
BY_SITE = 2 * noise(3)[SITE] + noise(4)[PATIENT] + noise(2)


@pytest.mark.parametrize("patient", [PATIENT, PATIENT % 10])
def test_known_sites_of_new_patients_are_named(patient):
    frame = table(place=SITE, patient=patient, y=BY_SITE)
    findings = plan(frame, target="y", group=["place", "patient"]).findings
    (finding,) = [each for each in findings if each.status == "caution"]
    assert finding.id == "coarser-group" and finding.undermines
    assert 'known "place": 100%' in finding.message and "--group place." in finding.message
    assert cautions(frame, group="place", drop="patient") == {}


@pytest.mark.parametrize("coarser", [[f"w{code}" for code in SITE], noise(9)[SITE]])
@pytest.mark.parametrize("drop", [(), "area"])
def test_any_coarser_column_that_carries_the_target_is_named(coarser, drop):
    frame = table(area=coarser, g=PATIENT, y=BY_SITE).sample(frac=1, random_state=0)
    assert "--group area" in cautions(frame, group="g", drop=drop)["coarser-group"]


def test_a_few_regions_are_named_without_undermining_the_score():
    frame = table(region=[f"r{code % 6}" for code in SITE], g=PATIENT, y=SITE % 6 + noise(2))
    (finding,) = [f for f in plan(frame, target="y", group="g").findings if f.status == "caution"]
    assert "--group region" in finding.message and not finding.undermines


def test_a_coarser_column_is_quiet_if_idle_or_an_ordinary_input():
    age, arm = np.random.default_rng(0).integers(20, 50, N)[PATIENT], PATIENT % 3
    y = age / 5 + arm + noise(4)[PATIENT] + noise(2)
    assert cautions(table(site=SITE, age=age, arm=arm, g=PATIENT, y=y), group="g") == {}


def sentences(count, seed=0):
    words = np.random.default_rng(seed).zipf(1.3, (count, 25)) % 2000
    return [" ".join("".join("bakelimotu"[int(d)] for d in str(w)) for w in row) for row in words]


def test_texts_that_recur_with_small_changes_are_found():
    posts = sentences(N // 2)
    frame = table(post=posts + [f"RT {post.upper()} wow!" for post in posts], g=np.arange(N) % 300)
    made = plan(frame, target="y", drop="g")
    twins = np.isin(made.test % 300, made.development % 300).mean()
    assert f"{twins:.0%} of the test rows" in cautions(frame, drop="g")["duplicate-texts"]
    assert cautions(frame, group="g") == {}


def test_distinct_texts_and_templates_are_quiet():
    assert cautions(table(post=sentences(N))) == {}
    opening = "Thank you for your order, which we have now packed and handed to the courier for"
    assert cautions(table(post=[f"{opening} {text[:9]}" for text in sentences(N)])) == {}
