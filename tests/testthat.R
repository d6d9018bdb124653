library(testthat)
library(leastsq)

test_check("leastsq")
