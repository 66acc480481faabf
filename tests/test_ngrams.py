import numpy as np

from nextfold.ngrams import FIRST_SPELLED, Ngrams


def counted(*texts):
    ngrams = Ngrams.of(np.array(texts, dtype=object))
    each = [ngrams.texts.take(np.array([code])) for code in ngrams.codes]
    return [dict(zip(one.buckets.tolist(), one.counts.tolist(), strict=True)) for one in each]


def words(text):
    return {bucket for bucket in counted(text)[0] if bucket < FIRST_SPELLED}


def test_buckets_never_change_because_saved_models_hold_them():
    assert counted("Tea tea") == [
        {
            1291008: 1,
            1734427: 2,
            2176894: 1,
            2714160: 1,
            2784035: 1,
            3047547: 2,
            3363540: 2,
            3434453: 1,
            4034283: 2,
            4069964: 2,
        }
    ]


def test_a_text_is_counted_alike_in_any_company_and_any_case():
    first, blank, last = counted("Caf\u00e9 au lait", "", "strong tea")
    assert blank == {}
    assert counted("CAFE\u0301  au lait", "other")[0] == first
    assert counted("strong tea") == [last]


def test_lists_and_scripts_without_spaces_have_words():
    assert words("Romance") < words("Drama|Romance")
    assert words("美味") < words("这家店很美味啊")
    assert len(words("हिन्दी")) == len(words("don't")) == 1
