# The Python package. The target `python_package` lays it out in python/ctpipe of the build folder,
# where PYTHONPATH can find it, and a wheel holds what the component `python` installs.

if(NOT Python_FOUND)
  message(STATUS "Building without the Python package, which needs Python 3.10 and its headers")
  return()
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/ctpipe)
file(GLOB modules CONFIGURE_DEPENDS ctpipe/*.py ctpipe/*.pyi ctpipe/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(module IN LISTS modules)
  cmake_path(GET module FILENAME name)
  file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/ctpipe/nnunet ${package}/nnunet SYMBOLIC)

file(GLOB extension_sources CONFIGURE_DEPENDS native/*.c)
add_library(python_extension MODULE ${extension_sources})
target_compile_definitions(python_extension PRIVATE Py_LIMITED_API=0x030A0000)
target_include_directories(python_extension SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
target_link_libraries(python_extension PRIVATE ctpipe Python::Module Threads::Threads)
set_target_properties(python_extension PROPERTIES
  PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${package}
  C_VISIBILITY_PRESET hidden INSTALL_RPATH "$ORIGIN/native/lib")

add_custom_command(OUTPUT ${package}/stages.py
  COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/generate_stages.py
    $<TARGET_FILE:ctpipe_program> ${package}/stages.py
  DEPENDS ctpipe ctpipe_program generate_stages.py)
add_custom_target(python_package ALL DEPENDS python_extension ${package}/stages.py)

if(NOT SKBUILD)
  return()
endif()

# ctpipe/native is a small prefix, so the program finds the library, the library its helper, and a
# plugin's compiler the headers, as they do in any other. A wheel cannot hold links.
set(prefix ctpipe/native)
set_target_properties(ctpipe PROPERTIES VERSION 1)
set_target_properties(ctpipe_program PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
install(FILES _ctpipe_command.py DESTINATION . COMPONENT python)
install(FILES ${modules} ${package}/stages.py DESTINATION ctpipe COMPONENT python)
install(DIRECTORY ctpipe/nnunet DESTINATION ctpipe COMPONENT python
  FILES_MATCHING PATTERN *.py PATTERN __pycache__ EXCLUDE)
install(TARGETS python_extension DESTINATION ctpipe COMPONENT python)
install(TARGETS ctpipe_program DESTINATION ${prefix}/bin COMPONENT python)
install(TARGETS ctpipe LIBRARY DESTINATION ${prefix}/lib COMPONENT python NAMELINK_SKIP)
if(CTPIPE_HAVE_DICOM)
  install(TARGETS ctpipe-dicom ctpipe-jpeg DESTINATION ${prefix}/lib/ctpipe COMPONENT python)
endif()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include DESTINATION ${prefix} COMPONENT python)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/configs DESTINATION ${prefix}/share/ctpipe COMPONENT python
  FILES_MATCHING PATTERN *.yaml PATTERN out EXCLUDE PATTERN scans EXCLUDE)
