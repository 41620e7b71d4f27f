# Comes before project(), whose own complaint of a missing compiler would name no package. Someone
# who came through pip may have none of them, so all are named: those that ./demo installs.

# Under pip, CC names the compiler that built Python, whether or not that is installed.
string(REGEX MATCH "[^ ]+" named_compiler "$ENV{CC} cc")
find_program(CTPIPE_ANY_COMPILER NAMES ${named_compiler} cc gcc clang)
if(NOT CTPIPE_ANY_COMPILER AND NOT CMAKE_C_COMPILER AND NOT CMAKE_TOOLCHAIN_FILE)
  file(READ ${CMAKE_CURRENT_LIST_DIR}/../scripts/build.sh script)
  string(REGEX MATCH "\npackages=\\(([^)]*)\\)" matched "${script}")
  string(REGEX REPLACE "[ \n]+" " " packages "${CMAKE_MATCH_1}")
  if(SKBUILD)
    string(APPEND packages " python3-dev")
  endif()
  message(FATAL_ERROR "ctpipe needs a C compiler and some libraries. On Debian and Ubuntu:\n"
    "  sudo apt-get install ${packages}")
endif()
