# Writes loess.json beside this script: R's direct local regression, with exact statistics.
#
# Run it by hand, from the repository's root, in the environment that generate.R describes:
#
#   micromamba run -n riata-oracles Rscript tests/oracles/loess.R
#
# The file holds `versions`, and `mcycle` and `ethanol` with `X` (a list of rows), `y`, `queries` and `cases`.
# A case has the `arguments` of its call, `fitted`, `predicted` at the queries and, unless it is robust,
# `se` at the queries, `trace`, `one_delta` and `s`.
#
# mcycle is from Silverman (1985) and ethanol from Brinkman (1981), as MASS and lattice distribute them.

answers <- function(X, y, queries, cases) {
  solve <- function(arguments) {
    control <- loess.control(surface = "direct", statistics = "exact", iterations = arguments$iterations)
    robust <- arguments$iterations > 1
    fit <- loess(
      y ~ ., cbind(X, y = y),
      span = arguments$span, degree = arguments$degree, normalize = FALSE, control = control,
      family = if (robust) "symmetric" else "gaussian"
    )
    answer <- list(arguments = arguments, fitted = unname(fitted(fit)), predicted = unname(predict(fit, queries)))
    if (robust) {
      return(answer)
    }
    se <- unname(predict(fit, queries, se = TRUE)$se.fit)
    c(answer, list(se = se, trace = fit$trace.hat, one_delta = fit$one.delta, s = fit$s))
  }
  list(X = unname(as.matrix(X)), y = y, queries = unname(as.matrix(queries)), cases = lapply(cases, solve))
}

case <- function(span, degree, iterations = 1) list(span = span, degree = degree, iterations = iterations)

mcycle <- MASS::mcycle
ethanol <- lattice::ethanol
# The ratio is scaled so that both columns count in a distance.
engine <- data.frame(C = ethanol$C / 16, E = ethanol$E)

record <- list(
  versions = list(R = R.version.string),
  mcycle = answers(
    mcycle["times"], mcycle$accel, data.frame(times = seq(1, 60, length.out = 23)),
    list(case(0.2, 1), case(0.3, 2), case(0.75, 1), case(0.25, 0), case(0.3, 1, 4))
  ),
  ethanol = answers(
    engine, ethanol$NOx, data.frame(C = rep(c(0.5, 0.8, 1.1), 4), E = rep(c(0.6, 0.8, 1, 1.2), each = 3)),
    list(case(0.4, 1), case(0.7, 2), case(1, 2), case(0.3, 0), case(0.7, 2, 3))
  )
)
jsonlite::write_json(record, file.path("tests", "oracles", "loess.json"), auto_unbox = TRUE, digits = I(15))
