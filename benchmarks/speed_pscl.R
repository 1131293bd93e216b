# The least CPU seconds of one fit, and its log-likelihood: Rscript speed_pscl.R TABLE.csv hurdle|zinb
suppressMessages(library(pscl))
arguments <- commandArgs(TRUE)
d <- read.csv(arguments[1])
formula <- reformulate(names(d)[-1], names(d)[1])
fit <- function() (if (arguments[2] == "hurdle") hurdle else zeroinfl)(formula, d, dist = "negbin")
seconds <- replicate(5, sum(system.time(fit())[c("user.self", "sys.self")]))
cat(min(seconds), format(fit()$loglik, digits = 15))
