# Checks that a pipeline still gives the results that were once approved. Put scans into scans/ and
# the approved results into reference/, as docs/validation.md shows.
cmake_minimum_required(VERSION 3.22)
project(validation LANGUAGES C)

find_package(ctpipe REQUIRED)
enable_testing()

ctpipe_add_validation(NAME exact CONFIG pipeline.yaml REFERENCE reference)
ctpipe_add_validation(NAME close CONFIG pipeline.yaml REFERENCE reference ATOL 0.01 MIN_DICE 0.99
  RUN_ARGUMENTS --device cpu)
