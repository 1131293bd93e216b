# Writes workspace.rda.
library(haven)
visits <- data.frame(
  sex = labelled(c("M", "F", NA), c(Male = "M", Female = "F"), label = "Sex"),
  arm = labelled_spss(c("a", "x", "b"), c(Active = "a", Placebo = "b"), na_values = "x"),
  wait = as.difftime(c(1, 2.5, NA), units = "weeks"),
  theatre = hms::hms(c(5400, 93600, NA)),
  seen = as.Date(c("2020-01-31", NA, "1950-06-01")),
  icd = c("042", "0042", "250")
)
visits$drugs <- list("a", c("a", "b"), NULL)
sites <- data.frame(beds = c(10, 20))
model <- lm(beds ~ 1, sites)
save(model, visits, sites, file = "workspace.rda", compress = "xz")
