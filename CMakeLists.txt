# Builds the toolkit folder: the native shim, the vendor's library names, libzmq, headers and `acl`.
cmake_minimum_required(VERSION 3.20)
project(npumux LANGUAGES CXX)

option(NPUMUX_WERROR "Treat warnings as errors" OFF)
set(NPUMUX_SANITIZER "" CACHE STRING "Build the core with this sanitizer: address or thread")

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN" "$ORIGIN/../../../lib64")
add_compile_options(-Wall -Wextra -Wconversion -Wshadow $<$<BOOL:${NPUMUX_WERROR}>:-Werror>)

find_package(Python REQUIRED COMPONENTS Interpreter)
find_package(Threads REQUIRED)

set(generated ${CMAKE_BINARY_DIR}/generated)
file(GLOB_RECURSE tables CONFIGURE_DEPENDS protocol/*.py shim/*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${tables})
execute_process(
  COMMAND ${Python_EXECUTABLE} -B -c
          "import sys; sys.path[:0] = ['protocol', 'shim']; import codegen.__main__" ${generated}
  WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}
  COMMAND_ERROR_IS_FATAL ANY)
execute_process(
  COMMAND ${Python_EXECUTABLE} -B -c
          "import sys; sys.path[:0] = ['protocol', 'shim']; import codegen.libzmq"
          ${generated}/toolkit/zmq
  WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}
  COMMAND_ERROR_IS_FATAL ANY)
execute_process(
  COMMAND ${Python_EXECUTABLE} -c "import msgpack_cxx; print(msgpack_cxx.__path__[0], end='')"
  OUTPUT_VARIABLE msgpack
  COMMAND_ERROR_IS_FATAL ANY)

include_directories(${generated}/toolkit/include)

# The core holds all state, so that a process is one tenant whichever libraries it links.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS shim/native/*.cpp)
list(FILTER sources EXCLUDE REGEX /checking/preload/)
add_library(npumux SHARED ${sources} ${generated}/core/entries.cpp ${generated}/core/operators.cpp)
# Most of a file's compile time goes to msgpack's templates, so the files are compiled in groups.
# A name in an anonymous namespace must therefore differ from those in other files.
set_target_properties(npumux PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 20)
# Optimising its hundreds of lists of calls would take long, and gain nothing.
set_source_files_properties(${generated}/core/operators.cpp PROPERTIES
  COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
target_include_directories(npumux PRIVATE shim/native ${generated}/core)
target_include_directories(npumux SYSTEM PRIVATE ${msgpack}/include)
target_compile_definitions(npumux PRIVATE MSGPACK_NO_BOOST)
target_precompile_headers(npumux PRIVATE <msgpack.hpp>)
target_link_libraries(npumux PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(npumux PRIVATE
  LINKER:--version-script=${CMAKE_SOURCE_DIR}/shim/native/exports.map
  LINKER:-Bsymbolic LINKER:-z,nodelete)

# Preloaded, a shared libstdc++ would shadow a newer one that the program brings along.
include(CheckLinkerFlag)
check_linker_flag(CXX -static-libstdc++ has_static_libstdcxx)
if(NPUMUX_SANITIZER)
  target_compile_options(npumux PRIVATE -fsanitize=${NPUMUX_SANITIZER} -O1 -g1)
  target_link_options(npumux PRIVATE -fsanitize=${NPUMUX_SANITIZER})
elseif(has_static_libstdcxx)
  target_link_options(npumux PRIVATE -static-libstdc++)
endif()
install(TARGETS npumux DESTINATION npumux_toolkit/lib64)

# Only checked programs preload this, because it wraps functions of the C library.
file(GLOB wrappers CONFIGURE_DEPENDS shim/native/checking/preload/*.cpp)
add_library(npumux_check SHARED ${wrappers})
target_include_directories(npumux_check PRIVATE shim/native)
target_compile_options(npumux_check PRIVATE -fno-exceptions -fno-threadsafe-statics)
target_link_libraries(npumux_check PRIVATE npumux ${CMAKE_DL_LIBS})
target_link_options(npumux_check PRIVATE LINKER:--as-needed
  LINKER:--version-script=${CMAKE_SOURCE_DIR}/shim/native/checking/preload/exports.map)
install(TARGETS npumux_check DESTINATION npumux_toolkit/lib64)

file(GLOB libraries ${generated}/libraries/*.cpp)
foreach(source ${libraries})
  get_filename_component(name ${source} NAME_WE)
  add_library(${name} SHARED ${source})
  target_link_libraries(${name} PRIVATE npumux)
  target_compile_options(${name} PRIVATE -O0)
  target_link_options(${name} PRIVATE LINKER:--as-needed)
  install(TARGETS ${name} DESTINATION npumux_toolkit/lib64)
  install(TARGETS ${name} DESTINATION npumux_toolkit/runtime/lib64/stub)
endforeach()
# torch_npu looks for the runtime's functions through this library.
target_link_libraries(acl_op_compiler PRIVATE -Wl,--no-as-needed ascendcl -Wl,--as-needed)

install(DIRECTORY ${generated}/toolkit/ DESTINATION npumux_toolkit)
install(DIRECTORY shim/toolkit/ DESTINATION npumux_toolkit USE_SOURCE_PERMISSIONS)
install(DIRECTORY systemd/ DESTINATION npumux_toolkit/share/systemd)
