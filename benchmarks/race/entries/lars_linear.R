# The knots of R's lars and elasticnet. Both scale columns to unit length, so their penalties are sqrt(n)
# times the task's, and elasticnet's are doubled. The task's X and y are centred.

lars <- function(task) {
  list(
    fit = function() lars::lars(task$X, task$y, type = "lasso", use.Gram = nrow(task$X) > ncol(task$X)),
    read_answer = function(fit) {
      knots <- c(fit$lambda, 0) / sqrt(nrow(task$X))
      list(knots = knots, coef = fit$beta, intercept = 0 * knots)
    }
  )
}

enet <- function(task) {
  list(
    fit = function() elasticnet::enet(task$X, task$y, lambda = task$l2, max.steps = task$max_steps),
    read_answer = function(fit) {
      coef <- matrix(0, nrow(fit$beta.pure), ncol(task$X))
      coef[, fit$allset] <- fit$beta.pure / (1 + task$l2)
      knots <- fit$penalty / (2 * sqrt(nrow(task$X)))
      list(knots = knots, coef = coef, intercept = 0 * knots)
    }
  )
}
