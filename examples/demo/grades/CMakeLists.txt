# A shared library with a test and a tool, for docs/coverage.md.
cmake_minimum_required(VERSION 3.20)
project(grades C)
add_library(grades SHARED grades.c)
add_executable(grades_test grades_test.c)
add_executable(grade grade.c)
target_link_libraries(grades_test grades)
target_link_libraries(grade grades)

enable_testing()
add_test(NAME passing COMMAND grades_test 70 C)
add_test(NAME failing COMMAND grades_test 20 F)
