# What is installed besides the programs, and the Debian package of it all.

# This comes first. CMake would make these under the caller's umask, which sudo keeps and which may shut others out.
install(CODE [[
  set(folders bin lib/bulkhead/libexec lib/systemd/user share/doc/bulkhead/examples/github share/man/man1
              share/bash-completion/completions share/zsh/site-functions share/fish/vendor_completions.d)
  list(TRANSFORM folders PREPEND "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/")
  execute_process(COMMAND sh -c "umask 022 && mkdir -p -- \"$@\"" sh ${folders} COMMAND_ERROR_IS_FATAL ANY)
]])

# The man page and the completions, from the program's own tables.
set(manual ${PROJECT_BINARY_DIR}/manual)
set(manual_files bulkhead.1 bulkhead.bash bulkhead.zsh bulkhead.fish)
list(TRANSFORM manual_files PREPEND ${PROJECT_SOURCE_DIR}/deploy/manual/ OUTPUT_VARIABLE templates)
list(TRANSFORM manual_files PREPEND ${manual}/)
add_executable(write_manual runner/cli/manual/write_manual_main.cpp)
target_link_libraries(write_manual PRIVATE runner)
set_target_properties(write_manual PROPERTIES RUNTIME_OUTPUT_DIRECTORY runner)
add_custom_command(OUTPUT ${manual_files} COMMAND write_manual ${PROJECT_SOURCE_DIR}/deploy/manual ${manual}
                   DEPENDS write_manual ${templates} VERBATIM)
add_custom_target(man_page_and_completions ALL DEPENDS ${manual_files})
install(FILES ${manual}/bulkhead.1 DESTINATION share/man/man1)
install(FILES ${manual}/bulkhead.bash DESTINATION share/bash-completion/completions RENAME bulkhead)
install(FILES ${manual}/bulkhead.zsh DESTINATION share/zsh/site-functions RENAME _bulkhead)
install(FILES ${manual}/bulkhead.fish DESTINATION share/fish/vendor_completions.d)

# It is in the build folder too, whose launcher needs a profile just as an installed one does.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS deploy/apparmor/bulkhead)
file(READ deploy/apparmor/bulkhead profile)
string(STRIP "${profile}" profile)
configure_file(deploy/apparmor/bulkhead-apparmor.sh libexec/bulkhead-apparmor @ONLY)
install(PROGRAMS ${PROJECT_BINARY_DIR}/libexec/bulkhead-apparmor DESTINATION lib/bulkhead/libexec)

install(FILES deploy/systemd/bulkhead@.service deploy/systemd/bulkhead@.timer DESTINATION lib/systemd/user)
install(FILES README.md CHANGELOG.md LICENSE SECURITY.md DESTINATION share/doc/bulkhead)
install(DIRECTORY docs examples DESTINATION share/doc/bulkhead)
install(FILES deploy/github/repair.yml DESTINATION share/doc/bulkhead/examples/github)

# The package takes its maintainer and date from the last commit, unless -DCPACK_PACKAGE_CONTACT names one.
function(last_commit variable format)
  execute_process(COMMAND git log -1 --format=${format} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                  OUTPUT_VARIABLE text OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(text AND NOT ${variable})
    set(${variable} "${text}" PARENT_SCOPE)
  endif()
endfunction()
last_commit(CPACK_PACKAGE_CONTACT "%cn <%ce>")
last_commit(CPACK_BULKHEAD_DATE "%cD")
if(NOT CPACK_BULKHEAD_DATE)
  string(TIMESTAMP CPACK_BULKHEAD_DATE "%a, %d %b %Y %H:%M:%S +0000" UTC)
endif()
string(REGEX MATCH "^[0-9]+" CPACK_BULKHEAD_GCC ${CMAKE_CXX_COMPILER_VERSION})

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/deploy/debian/arrange.cmake)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "runs untrusted coding agents in a bounded, audited loop")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
"bulkhead runs a coding agent until a check passes, without trusting it with
your key, your machine or your repository. The agent works on a detached clone,
in a zone whose only way out is an auditing proxy. The check runs in a second
zone with no network. Every run ends in a signed receipt.

It needs no root, daemon or container.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The demo's agent is a shell script that uses curl.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, curl, git")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "git-lfs, podman | docker.io")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA postinst prerm triggers)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${PROJECT_SOURCE_DIR}/deploy/debian/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
