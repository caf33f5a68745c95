# Writes the JSON files beside this script: inputs, and R's answers at tight thresholds.
#
# Run it by hand, from the repository's root, when a case changes:
#
#   micromamba create -n riata-oracles -c conda-forge r-glmnet r-lars r-elasticnet r-lme4 r-jsonlite
#   micromamba run -n riata-oracles Rscript tests/oracles/generate.R
#
# Each file holds `versions`, `X` (a list of rows), `y` and `cases`. A case has a name, the `arguments` of
# its call under R's own names, and its answer. Coefficients are in the data's units, a row for each
# penalty or knot.
#
#   glmnet_gaussian, glmnet_binomial, glmnet_poisson
#                       coef (k, p), intercept (k)
#   glmnet_multinomial  coef (k, classes, p), intercept (k, classes)
#   cv_glmnet           cvm, cvsd, lambda.min, lambda.1se
#   lars                coef (knots, p), lambda (knots - 1), actions (columns from 1; negative ones leave)
#   elasticnet          coef (knots, p), penalty (knots), L1norm (knots)
#   lme4                intercept, slope, standard_errors, group_deviation, residual_deviation, group_effects
#
# The diabetes data are from Efron, Hastie, Johnstone and Tibshirani (2004), and sleepstudy is from
# Belenky et al. (2003), as the lars and lme4 packages distribute them. The other inputs are simulated.

library(glmnet)

# `solve` turns one case's arguments into its answer.
store <- function(name, package, inputs, cases, solve) {
  record <- c(
    list(versions = setNames(list(R.version.string, format(packageVersion(package))), c("R", package))),
    inputs,
    list(cases = lapply(cases, function(arguments) c(list(arguments = arguments), solve(arguments))))
  )
  path <- file.path("tests", "oracles", paste0(name, ".json"))
  jsonlite::write_json(record, path, auto_unbox = TRUE, digits = I(15))
}

plain <- function(values) matrix(as.numeric(values), nrow(values))

# glmnet -----------------------------------------------------------------------------------------------

set.seed(1)
n <- 80
p <- 8
# Correlated columns with unequal means and scales, so that centring and standardising both matter.
scores <- matrix(rnorm(n * p), n) + 0.7 * rnorm(n)
X <- round(sweep(sweep(scores, 2, c(1, 2, 0.5, 3, 1, 0.3, 1.5, 1), "*"), 2, seq(-2, 5), "+"), 3)
signal <- drop(scores %*% c(1, -0.8, 0.6, 0, 0, -0.4, 0, 0.2))
weights <- round(runif(n, 0.2, 3), 2)
offset <- round(rnorm(n, sd = 0.5), 2)
class_scores <- cbind(signal, scores[, 4] - scores[, 2], 0)
responses <- list(
  gaussian = round(3 + 2 * signal + rnorm(n, sd = 2), 3),
  binomial = rbinom(n, 1, plogis(signal)),
  multinomial = apply(exp(class_scores), 1, function(odds) sample(0:2, 1, prob = odds)),
  poisson = rpois(n, exp(0.5 + 0.5 * signal + offset))
)
offsets <- list(
  gaussian = offset, binomial = offset, poisson = offset,
  multinomial = matrix(round(rnorm(3 * n, sd = 0.5), 2), n)
)
# fdev and devmax keep glmnet from ending a path early.
control <- list(thresh = 1e-20, maxit = 1e7, fdev = 0, devmax = 1)

# Each variation with and without standardising, for the lasso and for an even mix.
crossed <- function(variations, shared) {
  cases <- list()
  for (name in names(variations)) for (standardize in c(FALSE, TRUE)) for (alpha in c(1, 0.5)) {
    words <- c(name, if (standardize) "standardized" else "raw", if (alpha == 1) "lasso" else "enet")
    settings <- list(alpha = alpha, standardize = standardize, control = control)
    cases[[paste(words, collapse = "-")]] <- c(shared, settings, variations[[name]])
  }
  cases
}

path_answer <- function(fit) {
  stopifnot(fit$jerr == 0)
  if (!is.list(fit$beta)) return(list(coef = t(plain(fit$beta)), intercept = as.numeric(fit$a0)))
  list(coef = aperm(simplify2array(lapply(fit$beta, plain)), c(2, 3, 1)), intercept = t(plain(fit$a0)))
}

for (family in names(responses)) {
  y <- responses[[family]]
  options <- list(weights = list(weights = weights), offset = list(offset = offsets[[family]]))
  if (family == "gaussian") {
    options$factors <- list(penalty.factor = c(0, 1, 2, 0.5, 1, 3, 1, 1))
    options$bounds <- list(
      lower.limits = c(-9, -0.4, 0, 0, -9, -1, -9, 0), upper.limits = c(1, 9, 9, 9, 0, 9, 0.05, 9)
    )
  }
  variations <- c(list(plain = list()), options, list(all = do.call(c, unname(options))))
  lambda <- signif((if (family == "gaussian") 4 else 0.5) * 0.4^(0:7), 3)
  store(
    paste0("glmnet_", family), "glmnet", list(X = X, y = y),
    crossed(variations, list(family = family, lambda = lambda)),
    function(arguments) path_answer(do.call(glmnet, c(list(X, y), arguments)))
  )
}

# Folds of unequal size show how the curve weighs them.
foldid <- sample(rep(1:5, c(12, 14, 16, 18, 20)))
store(
  "cv_glmnet", "glmnet", list(X = X, y = responses$gaussian),
  crossed(
    list(plain = list(), weights = list(weights = weights)),
    list(family = "gaussian", lambda = signif(4 * 0.8^(0:29), 3), foldid = foldid)
  ),
  function(arguments) {
    fit <- do.call(cv.glmnet, c(list(X, responses$gaussian), arguments))
    lapply(fit[c("cvm", "cvsd", "lambda.min", "lambda.1se")], as.numeric)
  }
)

# lars and elasticnet ----------------------------------------------------------------------------------

data(diabetes, package = "lars")
# Rounded before fitting, so that the stored input is short and exactly the one that R saw.
diabetes <- list(X = round(plain(diabetes$x), 5), y = diabetes$y)

store(
  "lars", "lars", diabetes,
  list(lasso = list(type = "lasso"), lar = list(type = "lar")),
  function(arguments) {
    fit <- do.call(lars::lars, c(unname(diabetes), arguments))
    list(coef = plain(fit$beta), lambda = fit$lambda, actions = unname(unlist(fit$actions)))
  }
)

ridge_penalties <- c(0, 0.01, 1, 1000)
names(ridge_penalties) <- paste0("lambda-", ridge_penalties)
store(
  "elasticnet", "elasticnet", diabetes,
  lapply(ridge_penalties, function(lambda) list(lambda = lambda)),
  function(arguments) {
    fit <- do.call(elasticnet::enet, c(unname(diabetes), arguments))
    coef <- matrix(0, nrow(fit$beta.pure), ncol(diabetes$X))
    coef[, fit$allset] <- fit$beta.pure
    list(coef = coef, penalty = as.numeric(fit$penalty), L1norm = as.numeric(fit$L1norm))
  }
)

# lme4 -------------------------------------------------------------------------------------------------

sleep <- lme4::sleepstudy
store(
  "lme4", "lme4", list(X = matrix(sleep$Days), y = sleep$Reaction, groups = as.integer(sleep$Subject) - 1),
  list(sleepstudy = list(formula = "Reaction ~ Days + (1 | Subject)", REML = TRUE)),
  function(arguments) {
    tight <- lme4::lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-12))
    fit <- lme4::lmer(as.formula(arguments$formula), sleep, REML = arguments$REML, control = tight)
    list(
      intercept = lme4::fixef(fit)[[1]], slope = lme4::fixef(fit)[[2]],
      standard_errors = unname(sqrt(diag(as.matrix(vcov(fit))))),
      group_deviation = sqrt(lme4::VarCorr(fit)$Subject[[1]]), residual_deviation = sigma(fit),
      group_effects = lme4::ranef(fit)$Subject[[1]]
    )
  }
)
