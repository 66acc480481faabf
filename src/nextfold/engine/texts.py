"""Free text for the engine, such that its folder holds neither a whole text nor a rare word.

The engine learns from a text's 100 commonest words, and saves them. But it takes a column with
many repeats for categories, and then saves every value.
"""

import numpy as np
import pandas as pd

_FEWEST_ROWS = 201  # It takes no column with fewer different values for text.
_FEWEST_TEXTS_A_WORD = 10
_MOST_WORDS = 1_000


def common_words_only(texts: pd.Series) -> np.ndarray | None:
    """The texts without their rare words, or None where the engine could learn from none.

    A model that was trained on these takes the whole texts, as it ignores words it does not know.
    """
    from sklearn.feature_extraction.text import CountVectorizer

    if len(texts) < _FEWEST_ROWS:
        return None
    split = CountVectorizer(stop_words="english").build_analyzer()
    codes, distinct = pd.factorize(texts)
    words = [split(text) for text in distinct]
    counts = pd.Series([word for each in words for word in set(each)]).value_counts()
    frequent = counts[counts >= _FEWEST_TEXTS_A_WORD].sort_index()
    common = set(frequent.nlargest(_MOST_WORDS).index)
    if not common:
        return None
    kept = [" ".join(word for word in each if word in common) for each in words]
    # The row's number makes each text unique. Spelled digit by digit, it is no word to the engine.
    return np.array([f"{kept[code]} {' '.join(str(row))}" for row, code in enumerate(codes)])
