# Read by every make before its own Makefile. The `test` target that CMake writes starts CTest by
# its full path, and so not through the wrapper, but it passes $(ARGS) on.
ifneq ($(wildcard CMakeFiles/Makefile.cmake),)
focus_file := $(dir $(lastword $(MAKEFILE_LIST)))ctest.focus
test: ARGS ?= -V $(if $(shell cat $(focus_file)),-R "$$(cat $(focus_file))" --no-tests=ignore)
endif

# A Makefile may take the first of this list for its own path.
MAKEFILE_LIST :=
