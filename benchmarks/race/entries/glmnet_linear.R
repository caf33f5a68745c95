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

read_path <- function(fit) {
  if (!is.list(fit$beta)) return(list(coef = t(as.matrix(fit$beta)), intercept = as.numeric(fit$a0)))
  by_class <- simplify2array(lapply(fit$beta, as.matrix))
  list(coef = aperm(by_class, c(2, 3, 1)), intercept = t(as.matrix(fit$a0)))
}

path <- function(task, tol, ...) {
  values <- arguments(task, tol, ...)
  list(fit = function() call_with(glmnet, values), read_answer = read_path)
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
