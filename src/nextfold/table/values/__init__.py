"""The spellings: a column of cells -> numbers, dates or free text."""
