# What `cmake --install` and `cpack` lay out. Every path in it is relative, so it can be moved.

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/ctpipe)
set(data_folder ${CMAKE_INSTALL_DATADIR}/ctpipe)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(ctpipe_program PROPERTIES
  INSTALL_RPATH "$ORIGIN/${bin_to_lib}" EXPORT_NAME program)
install(TARGETS ctpipe ctpipe_program EXPORT ctpipe)
install(DIRECTORY include/ctpipe TYPE INCLUDE)

install(EXPORT ctpipe NAMESPACE ctpipe:: FILE ctpipeTargets.cmake DESTINATION ${package_folder})
install(DIRECTORY packaging/cmake/ DESTINATION ${package_folder})
write_basic_package_version_file(ctpipeConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/ctpipeConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(packaging/ctpipe.pc.in ctpipe.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ctpipe.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The program describes itself, so the man page and the schema cannot fall behind it.
add_custom_command(OUTPUT ctpipe.1.gz ctpipe.schema.json
  COMMAND sh ${PROJECT_SOURCE_DIR}/packaging/manpage.sh $<TARGET_FILE:ctpipe_program> >ctpipe.1
  COMMAND gzip -9nf ctpipe.1
  COMMAND ${CMAKE_COMMAND} -E env --unset=CTPIPE_PLUGIN_PATH
    $<TARGET_FILE:ctpipe_program> stages --schema >ctpipe.schema.json
  DEPENDS ctpipe ctpipe_program packaging/manpage.sh packaging/environment.txt)
# All that `cmake --install` needs, without the tests. ./demo builds this.
add_custom_target(installable ALL DEPENDS ctpipe.1.gz ctpipe.schema.json)
install(FILES ${PROJECT_BINARY_DIR}/ctpipe.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/ctpipe.schema.json DESTINATION ${data_folder})
install(FILES packaging/completion.bash RENAME ctpipe
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(DIRECTORY configs cluster examples DESTINATION ${data_folder} USE_SOURCE_PERMISSIONS
  PATTERN build EXCLUDE PATTERN out EXCLUDE PATTERN scans EXCLUDE)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE TYPE DOC)

# The generated pages of the manual are kept in the source, so only this target writes them.
add_custom_target(manual
  COMMAND ${CMAKE_COMMAND} -E env --unset=CTPIPE_PLUGIN_PATH
    $<TARGET_FILE:ctpipe_program> stages --markdown >docs/stages.md
  COMMAND sh packaging/commands_page.sh $<TARGET_FILE:ctpipe_program> >docs/commands.md
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  DEPENDS ctpipe_program)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The ctpipe maintainers")
set(CPACK_PACKAGE_DESCRIPTION
  "Takes CT scans through the stages of a YAML config: resampling, filters, masks
and pictures. Holds the program, its C library and the headers for plugins.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
include(CPack)
