# Writes multinomial.json: glmnet's multinomial paths. Run it from the top of the repository.
library(glmnet)

case <- function(name, package, outcome, columns, alpha, weights = NULL) {
  table <- getExportedValue(package, name)
  X <- as.matrix(table[columns])
  y <- as.integer(factor(as.character(table[[outcome]])))
  w <- if (is.null(weights)) rep(1, nrow(X)) else table[[weights]]
  largest <- glmnet(X, y, "multinomial", weights = w, alpha = alpha)$lambda[1]
  fit <- glmnet(X, y, "multinomial", weights = w, alpha = alpha, lambda = largest * 0.8^(0:16),
                control = list(thresh = 1e-20, maxit = 1e7))
  kept <- c(1, 5, 11, 17)
  list(data = c(package, name), outcome = outcome, columns = columns, weights = weights, alpha = alpha,
       lambdas = fit$lambda[kept], intercept = unname(t(fit$a0[, kept])),
       coef = lapply(kept, function(k) unname(t(sapply(fit$beta, function(b) b[, k])))))
}

cases <- list(
  case("iris", "datasets", "Species", names(iris)[1:4], 1),
  case("fgl", "MASS", "type", names(MASS::fgl)[1:9], 1),
  case("fgl", "MASS", "type", names(MASS::fgl)[1:9], 0.5),
  case("veteran", "survival", "celltype", c("trt", "time", "karno", "diagtime", "prior"), 1, "age")
)
lines <- sapply(cases, jsonlite::toJSON, auto_unbox = TRUE, digits = I(9), null = "null")
writeLines(c("[", paste(lines, collapse = ",\n"), "]"), "tests/reference/multinomial.json")
