"""Which runs of a sweep may look at their test set."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from nextfold.records import read_manifest
from nextfold.runs.compare import differences, rank_runs
from nextfold.settings.table import ReadSettings
from nextfold.sweeps.pool import Failure
from nextfold.sweeps.variants import Variant

_READING = ReadSettings.model_fields.keys()


def choose(
    runs: Path, variants: Sequence[Variant], failures: Mapping[Variant, Failure]
) -> tuple[list[Variant], list[str]]:
    """One winner among the variants of an experiment that share test rows, and notes on the choice.

    Variants with other test rows, as another seed often gives, do not compete: to pick among them
    would be to pick the luckiest split.
    """
    # To test the best so far would spend the one look before the real winner is known.
    undecided = {variant.experiment for variant, failure in failures.items() if failure.is_lost}
    finished = [v for v in variants if v not in failures and v.experiment not in undecided]
    manifests = {variant: read_manifest(runs / variant.name) for variant in finished}
    contests: dict[tuple[str, str, str], list[Variant]] = defaultdict(list)
    for variant, manifest in manifests.items():
        target, test = manifest.settings.target, manifest.plan_fingerprints.test
        contests[variant.experiment, target, test].append(variant)
    winners = []
    notes = [
        f"{experiment}: the cluster lost some runs, so there is no winner yet. "
        "Run the same command again."
        for experiment in sorted(undecided)
    ]
    for (experiment, _, _), rivals in contests.items():
        # A tie goes to the run that has already looked.
        rivals.sort(key=lambda rival: not manifests[rival].is_tested)
        by_folder = {runs / rival.name: rival for rival in rivals}
        differing = differences(list(by_folder))
        if "data" in differing and not _READING & rivals[0].varied.keys():
            differing.remove("data")  # One table, in which some inputs are taken as categories.
        if differing:
            notes.append(
                f"{experiment}: {len(rivals)} variants share their test rows but differ in "
                f"{' and '.join(differing)}, so validation cannot rank them and none was tested. "
                'Choose one, then use "nextfold test RUN".'
            )
        else:
            winners.append(by_folder[rank_runs(list(by_folder)).best])
    notes += [
        f"{experiment}: the variants have {count} different test sets or targets, each with its "
        "own winner. Read those scores together: the best of them may only be the luckiest."
        for experiment, count in Counter(winner.experiment for winner in winners).items()
        if count > 1
    ]
    return winners, notes
