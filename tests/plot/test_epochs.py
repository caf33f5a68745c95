import pytest
from numpy.testing import assert_array_equal

import riata
from tests.support import data

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def test_both_losses_are_drawn_and_the_kept_epoch_is_marked():
    model = riata.MLPClassifier(early_stopping=True, random_state=0).fit(*data.classification())
    ax = riata.plot.training(model)
    training, validation, kept = ax.lines
    assert_array_equal(training.get_xdata(), range(1, model.n_iter_ + 1))
    assert_array_equal(training.get_ydata(), model.history_["training_loss"])
    assert_array_equal(validation.get_ydata(), model.history_["validation_loss"])
    assert kept.get_xdata()[0] == model.best_epoch_
    assert ax.get_ylabel() == "log loss"


def test_a_loss_that_falls_far_gets_a_logarithmic_axis():
    ax = riata.plot.training(
        riata.MLPRegressor(learning_rate_init=0.01, random_state=0).fit(*data.regression())
    )
    assert (len(ax.lines), ax.get_yscale()) == (1, "log")


@pytest.mark.parametrize("model", [riata.Ridge(), riata.MLPRegressor(solver="lbfgs", max_iter=2)])
def test_a_model_without_epochs_is_refused(model):
    with pytest.raises(ValueError, match='solver="adam" or "sgd"'):
        riata.plot.training(model.fit(*data.regression()))
