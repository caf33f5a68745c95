"""Extra memory stays within one copy of X and a capped Gram matrix."""

import numpy as np

import riata
from riata.linear.problem import GRAM_LIMIT
from tests.linear.test_problem import peak_bytes
from tests.support import data


def test_scoring_fortran_rows_copies_no_whole_column():
    X, _ = data.regression(100_000, 40)
    model, y = riata.LassoCV(alphas=np.geomspace(1, 0.05, 100), n_jobs=2), X[:, :30].sum(axis=1)
    assert peak_bytes(model, np.asfortranarray(X), y) < 1.5 * peak_bytes(model, X, y)


def test_a_gram_matrix_and_its_factor_keep_to_the_cap():
    X, y = data.regression(1000, 3000)
    assert peak_bytes(riata.ElasticNet(1.0, l1_ratio=0), X, y) < X.nbytes + 2 * 8 * GRAM_LIMIT**2
