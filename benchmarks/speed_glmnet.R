# Time glmnet on the job in a folder, for speed_peers.py.
suppressMessages(library(glmnet))
folder <- commandArgs(TRUE)[1]
read <- function(name) {
  file <- file.path(folder, name)
  readBin(file, "double", file.size(file) / 8)
}
job <- dget(file.path(folder, "job.R"))
y <- read("y")
if (job$family == "cox") y <- survival::Surv(head(y, job$rows), tail(y, job$rows))
X <- matrix(read("X"), job$rows)
if (job$sparse) X <- Matrix::Matrix(X, sparse = TRUE)
family <- if (job$family == "negbin") MASS::negative.binomial(2) else job$family
lambda <- read("lambdas")

path <- function() {
  glmnet(X, y, family, alpha = job$alpha, lambda = lambda, cox.ties = "efron")
}

# Ten outer folds, and then all the rows. glmnet is left free to stop each path early.
nested <- function() {
  fold <- sample(rep_len(1:10, job$rows))
  design <- model.matrix(~ . - 1, frame)
  for (k in 0:10) {
    fit <- cv.glmnet(design[fold != k, ], y[fold != k], family = family, cox.ties = "efron",
                     lambda.min.ratio = min(lambda) / max(lambda))
    if (k > 0) predict(fit, design[fold == k, ], s = "lambda.min")
  }
}

set.seed(1)
if (job$task == "nested") frame <- as.data.frame(X)
work <- match.fun(job$task)
cpu <- function() sum(proc.time()[1:2])
best <- Inf
begun <- cpu()
repeat {
  start <- cpu()
  calls <- 0
  while (cpu() - start < job$batch) {
    fit <- work()
    calls <- calls + 1
  }
  best <- min(best, (cpu() - start) / calls)
  if (cpu() - begun > job$budget) break
}

by_class <- function(k) rbind(fit$a0[k, ], as.matrix(fit$beta[[k]]))
fits <- if (job$family == "multinomial") {
  do.call(rbind, lapply(seq_along(fit$beta), by_class))
} else if (job$task == "path") {
  rbind(if (is.null(fit$a0)) 0 else fit$a0, as.matrix(fit$beta))
}
writeBin(c(best, fits), file.path(folder, "result"))
