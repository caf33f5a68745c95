from riata._core.arrays import Floats

OK: int
NOT_CONVERGED: int
BAD_SIZE: int
BAD_VALUE: int
NO_MEMORY: int

def soft_threshold(values: Floats, thresholds: Floats, out: Floats) -> None: ...
def elastic_net(
    X: Floats,
    y: Floats,
    weight: Floats | None,
    alpha: float,
    l1_ratio: float,
    fit_intercept: bool,
    standardize: bool,
    tol: float,
    max_iter: int,
    coef: Floats,
) -> tuple[int, float, float]: ...
def elastic_net_gram(
    gram: Floats,
    Xy: Floats,
    yy: float,
    alpha: float,
    l1_ratio: float,
    tol: float,
    max_iter: int,
    coef: Floats,
) -> tuple[int, float]: ...
def lars_en_path(
    X: Floats,
    y: Floats,
    weight: Floats | None,
    l2: float,
    least_alpha: float,
    standardize: bool,
    alphas: Floats,
    coefs: Floats,
    intercepts: Floats | None,
) -> tuple[int, int]: ...
def pegasos_epoch(
    X: Floats,
    y: Floats,
    weight: Floats | None,
    alpha: float,
    batch_size: int,
    seed: int,
    fit_intercept: bool,
    coef: Floats,
    intercept: float,
    time: float,
) -> tuple[int, float, float]: ...
def local_fit(
    X: Floats,
    y: Floats,
    queries: Floats,
    n_neighbors: int,
    degree: int,
    kernel: int,
    values: Floats,
    slopes: Floats,
) -> int: ...
def adaboost_update(
    loss: Floats, n_classes: int, learning_rate: float, weight: Floats
) -> tuple[int, float, float]: ...
