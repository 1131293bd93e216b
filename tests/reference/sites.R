# Writes sites.json. With COUNT's medpar as a CSV file: Rscript tests/reference/sites.R medpar.csv
suppressMessages({library(metafor); library(lme4); library(survival)})

pool <- function(y, v, back = identity) {
  fit <- rma(y, v, method = "REML", test = "knha", control = list(threshold = 1e-12, maxiter = 1000))
  new <- predict(fit)
  c(back(c(new$pred, new$ci.lb, new$ci.ub)), sqrt(fit$tau2), back(c(new$pi.lb, new$pi.ub)))
}

# The patients of tests/evaluation/test_sites.py, from sequences that any language repeats.
site <- rep(0:9, c(3000, rep(600, 9)))
i <- seq_along(site)
x <- qnorm((i * sqrt(3)) %% 1)
u <- (i * i * sqrt(2)) %% 1
eta <- 0.5 * sin(2 * site) - 1 + (1 + 0.4 * cos(site)) * x
death <- -log(u) * exp(-eta)
loss <- 4 * ((i * sqrt(5)) %% 1)
patients <- data.frame(
  x, y = as.numeric(u < plogis(eta)), time = pmin(death, loss), event = death < loss, amount = eta + qnorm(u),
  risk = plogis(x - 1), other = plogis(x - 1 + 2 * cos(i))
)
over_sites <- function(measure, back = identity) {
  each <- sapply(split(patients, site), measure)
  pool(each[1, ], each[2, ], back)
}
on_logit <- function(fit) with(fit, c(qlogis(concordance), var / (concordance * (1 - concordance))^2))
last <- function(fit) c(tail(coef(fit), 1), tail(diag(vcov(fit)), 1))
average <- function(values) c(mean(values), var(values) / length(values))

medpar <- read.csv(commandArgs(TRUE)[1])
model <- died ~ age80 + white + hmo + factor(type)
for (name in unique(medpar$provnum)) {
  out <- medpar$provnum == name
  medpar$held_out[out] <- predict(glm(model, binomial, medpar[!out, ]), medpar[out, ])
}
between <- function(formula) attr(VarCorr(glmer(formula, medpar, binomial))$provnum, "stddev")

results <- list(
  bcg = with(escalc("RR", ai = tpos, bi = tneg, ci = cpos, di = cneg, data = dat.bcg), c(yi, vi, pool(yi, vi))),
  two = c(0.2, 1.1, 0.01, 0.09, pool(c(0.2, 1.1), c(0.01, 0.09))),
  auc = over_sites(function(d) on_logit(concordance(y ~ x, d)), plogis),
  c_index = over_sites(function(d) on_logit(concordance(Surv(time, event) ~ x, d, reverse = TRUE)), plogis),
  observed_expected = over_sites(function(d) c(log(mean(d$y) / mean(d$risk)), sum((d$y - d$risk * sum(d$y) / sum(d$risk))^2) / sum(d$y)^2), exp),
  calibration_intercept = over_sites(function(d) last(glm(y ~ offset(qlogis(risk)), binomial, d))),
  calibration_slope = over_sites(function(d) last(glm(y ~ qlogis(risk), binomial, d))),
  brier = over_sites(function(d) average((d$y - d$risk)^2)),
  rmse = over_sites(function(d) { m <- average((d$amount - d$x + 1)^2); c(log(m[1]) / 2, m[2] / (2 * m[1])^2) }, exp),
  auc_difference = over_sites(function(d) {
    both <- concordance(lm(y ~ risk, d), lm(y ~ other, d))
    c(-diff(coef(both)), c(1, -1) %*% vcov(both) %*% c(1, -1))
  }),
  medpar = c(between(update(model, . ~ . + (1 | provnum))), between(died ~ offset(held_out) + (1 | provnum)))
)
lines <- sapply(results, function(values) paste(signif(values, 10), collapse = ", "))
writeLines(c("{", paste(sprintf(' "%s": [%s]', names(results), lines), collapse = ",\n"), "}"), "tests/reference/sites.json")
