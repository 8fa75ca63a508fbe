# Builds ../add.c against the toolkit that ASCEND_HOME_PATH names: npumux's, or a real CANN.
cmake_minimum_required(VERSION 3.18)
project(add LANGUAGES C)

if(NOT DEFINED ENV{ASCEND_HOME_PATH})
  message(FATAL_ERROR "ASCEND_HOME_PATH is not set (configure under `npumux run`)")
endif()

add_executable(add ../add.c)
target_include_directories(add PRIVATE $ENV{ASCEND_HOME_PATH}/include)
target_link_directories(add PRIVATE $ENV{ASCEND_HOME_PATH}/lib64)
target_link_libraries(add PRIVATE ascendcl nnopbase opapi)

enable_testing()
add_test(NAME add COMMAND add)
set_tests_properties(add PROPERTIES PASS_REGULAR_EXPRESSION "21 42 63 84")
