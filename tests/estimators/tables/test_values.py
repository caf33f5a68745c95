import re

import pandas as pd
import pytest

from riata.estimators.features import learn_features


def names(table):
    return learn_features(table, {})[0].names


@pytest.mark.parametrize("stray", ["1,5", " 12", "n/a", "", "?", "$1,200.50", "15%", "1 000"])
def test_numbers_read_as_text_name_the_column_and_the_value(frame, stray):
    values = [str(number / 4) for number in range(3000)]
    values[1501] = stray
    with pytest.raises(
        ValueError, match=f"column 'mass' looks like numbers.*such as {re.escape(repr(stray))}"
    ):
        names(frame({"mass": values}))


@pytest.mark.parametrize(
    "values",
    [
        ["1,5", "2,5"],
        ["1", "2"],
        [1.5, 2, "n/a"],
        ["-1e5", "+.5"],
        ["1.234,56", "€ 3,10"],
        [f"{number} kg" for number in range(200)],
    ],
)
def test_a_column_of_written_numbers_is_refused(values):
    with pytest.raises(ValueError, match="column 'a' looks like numbers"):
        names(pd.DataFrame({"a": values}))


@pytest.mark.parametrize(
    "values",
    [
        ["1st", "2nd", "3rd"],
        ["36 months", "60 months"],
        ["A", "B", "1"],
        ["nan", "inf"],
        ["A", "B", 1],
        ["18-25", "26-35", "65+"],
        [f"id{number}" for number in range(200)],
        pd.Categorical(["02134", "10001"]),
    ],
)
def test_names_that_hold_digits_are_categories(values):
    assert sorted(names(pd.DataFrame({"a": values}))) == sorted(f"a[{value}]" for value in values)
