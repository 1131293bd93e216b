# Makes slopes.csv and slopes.json. Run it in this folder: Rscript slopes.R
library(MASS)
library(survival)

set.seed(1)
n <- 240
d <- data.frame(x = round(rnorm(n), 2), t = round(exp(rnorm(n, 0, 0.7)), 2), w = round(runif(n, 0.3, 3), 2))
d$ward <- sample(c("a", "b", "c"), n, TRUE)
d$fold <- sample(0:2, n, TRUE)
eta <- 0.6 * d$x + log(d$t)
d$level <- round(eta + rnorm(n), 2)
d$died <- rbinom(n, 1, plogis(eta))
d$visits <- rnbinom(n, mu = exp(eta + 0.5), size = 1.5)
d$grade <- findInterval(eta + rlogis(n), c(-1, 0.3, 1.5))
d$time <- ceiling(6 * rexp(n, exp(eta + (d$ward == "b"))))
d$event <- rbinom(n, 1, 0.8)
write.csv(d, "slopes.csv", row.names = FALSE, quote = FALSE)

# The slope on x, with log(t) as the offset and an intercept or baseline for each fold.
tight <- glm.control(epsilon = 1e-12, maxit = 100)
on <- function(y) as.formula(paste(y, "~ x + factor(fold) + offset(log(t))"))
cox <- function(ties) {
  coxph(Surv(pmin(time, 5), event & time <= 5) ~ x + strata(fold, ward) + offset(log(t)), d, w, ties = ties)
}
# polr has one set of thresholds, so add up the folds' own profile likelihoods.
ordinal <- function(slope) sum(sapply(split(d, d$fold), function(part) {
  part$eta <- slope * part$x + log(part$t)
  deviance(polr(factor(grade) ~ offset(eta), part, w, start = c(-1, 0, 1), control = list(reltol = 1e-14)))
}))
slopes <- suppressWarnings(c(
  gaussian = coef(lm(on("level"), d, weights = w))[["x"]],
  binomial = coef(glm(on("died"), binomial, d, w, control = tight))[["x"]],
  poisson = coef(glm(on("visits"), poisson, d, w, control = tight))[["x"]],
  negbin = coef(glm.nb(on("visits"), d, w, control = tight))[["x"]],
  ordinal = optimize(ordinal, c(0, 2), tol = 1e-9)$minimum,
  cut = coef(glm(on("grade >= 2"), binomial, d, w, control = tight))[["x"]],
  efron = coef(cox("efron"))[["x"]],
  breslow = coef(cox("breslow"))[["x"]],
  quine = coef(glm.nb(Days ~ I(0.4 * (Eth == "A") + 0.1 * as.integer(Age)), quine, control = tight))[[2]]
))
writeLines(c("{", paste0(sprintf(' "%s": %.10f', names(slopes), slopes), collapse = ",\n"), "}"), "slopes.json")
