# Makes sandwich.json. Run it in this folder: Rscript sandwich.R
library(sandwich)

fit <- glm(Days ~ Eth + Sex + Age, poisson, MASS::quine, control = glm.control(epsilon = 1e-14))
V <- vcovHC(fit, "HC3")
age <- grep("Age", names(coef(fit)))
numbers <- list(
  se = sqrt(diag(V)),
  age = coef(fit)[age] %*% solve(V[age, age], coef(fit)[age]),
  dispersion = sum(residuals(fit, "pearson")^2) / fit$df.residual
)
lists <- sapply(numbers, function(x) paste(sprintf("%.10f", x), collapse = ", "))
writeLines(c("{", paste0(sprintf(' "%s": [%s]', names(lists), lists), collapse = ",\n"), "}"), "sandwich.json")
