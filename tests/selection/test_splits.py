"""The folds that a user's `cv` stands for."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from riata.selection.splits import make_folds

ROWS = np.arange(30)


def folds(cv, groups=None, **options):
    return make_folds(cv, ROWS[:, None], ROWS, groups, None, **options)


def held_out(*arguments, **options):
    return [fold.test.tolist() for fold in folds(*arguments, **options)]


@pytest.mark.parametrize(("cv", "count"), [(None, 5), (4, 4), ("loo", 30)])
def test_each_row_is_held_out_once_and_trains_the_other_folds(cv, count):
    assert len(folds(cv)) == count
    assert_array_equal(np.sort(np.concatenate(held_out(cv))), ROWS)
    for fold in folds(cv):
        assert_array_equal(np.sort(np.r_[fold.train, fold.test]), ROWS)


def test_a_count_shuffles_with_a_fixed_seed():
    assert held_out(3) == held_out(3) != held_out(3, random_state=1)
    assert all(np.ptp(rows) > 15 for rows in held_out(3))


def test_a_count_keeps_groups_whole():
    groups = np.array(list("abcdef")).repeat(5)
    for fold in folds(3, groups):
        assert set(groups[fold.test]).isdisjoint(groups[fold.train])


def test_masks_stand_for_their_rows():
    [fold] = folds([(ROWS < 10, ROWS >= 25)])
    assert_array_equal(fold.train, ROWS[:10])
    assert_array_equal(fold.test, ROWS[25:])


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        (31, "cv=31.*30 rows"),
        ([(ROWS, [30])], "cv.*under 30"),
        ([([], ROWS)], "cv.*no training row"),
        (iter([]), "cv.*generator"),
    ],
)
def test_impossible_folds_are_explained(cv, message):
    with pytest.raises(ValueError, match=message):
        folds(cv)
