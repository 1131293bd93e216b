# Makes near_ties.json. Run it in this folder: Rscript near_ties.R
library(survival)

d <- read.csv("near_ties.csv")
coefs <- coef(coxph(Surv(t, event) ~ age + sex, d))
c_index <- concordance(Surv(t, event) ~ age, d, reverse = TRUE)$concordance
writeLines(sprintf('{"coef": [%.10f, %.10f], "c_index": %.10f}', coefs[1], coefs[2], c_index), "near_ties.json")
