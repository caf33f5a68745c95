# glmnet's paths and cross-validation.

library(glmnet)

# The task's y has unit variance, so glmnet's lambda is the task's alpha. fdev and devmax keep it from
# ending a path early.
arguments <- function(task, tol, ...) {
  list(
    task$X, task$y, family = task$family, alpha = task$l1_ratio, lambda = task$alphas, standardize = FALSE,
    control = list(thresh = tol, maxit = 1e8, fdev = 0, devmax = 1), ...
  )
}

# do.call would put the data into the call, which glmnet stores and R may print.
call_with <- function(solver, values) do.call(function(X, y, ...) solver(X, y, ...), values)

path <- function(task, tol, ...) {
  values <- arguments(task, tol, ...)
  list(
    fit = function() call_with(glmnet, values),
    read_answer = function(fit) list(coef = t(as.matrix(fit$beta)), intercept = as.numeric(fit$a0))
  )
}

# From a cold start at a small penalty glmnet's multinomial diverges, so a short path leads it there.
multinomial <- function(task, tol) {
  steps <- 5
  task$alphas <- task$alphas * 10^((steps - 1):0)
  values <- arguments(task, tol)
  list(
    fit = function() call_with(glmnet, values),
    read_answer = function(fit) {
      list(coef = t(sapply(fit$beta, function(beta) beta[, steps])), intercept = as.numeric(fit$a0[, steps]))
    }
  )
}

cross_validation <- function(task, tol, ...) {
  doMC::registerDoMC(parallel::detectCores())
  values <- arguments(task, tol, foldid = task$folds + 1, parallel = TRUE, ...)
  list(
    fit = function() call_with(cv.glmnet, values),
    read_answer = function(result) {
      chosen <- as.numeric(coef(result, s = "lambda.min"))
      list(coef = chosen[-1], intercept = chosen[1])
    }
  )
}
