"""`python -m riata`: cross-validate an elastic net on the diabetes table, and show what was chosen."""

from time import perf_counter

from sklearn.datasets import load_diabetes

import riata
from riata._core.cpu import LEVEL


def main() -> None:
    data = load_diabetes(scaled=False)
    model = riata.ElasticNetCV(l1_ratio=[0.1, 0.5, 0.9, 1], cv=10, standardize=True, rule="1se")
    start = perf_counter()
    model.fit(data.data, data.target)
    seconds = perf_counter() - start
    chosen = model.cv_.index("1se")
    print(f"riata {riata.__version__}, CPU level {LEVEL}")
    print(f"Elastic net on the diabetes table: {model.mse_path_.size:,} fits in {seconds:.3f} s\n")
    print(f"alpha {model.alpha_:.4g}, l1_ratio {model.l1_ratio_:g}, by the one-standard-error rule")
    print(f"10-fold mean squared error {model.cv_.mean[chosen]:.0f} ± {model.cv_.se[chosen]:.0f}\n")
    for name, value in zip(["intercept", *data.feature_names], [model.intercept_, *model.coef_], strict=True):
        print(f"{name:>10} {value:10.4g}")


if __name__ == "__main__":
    main()
