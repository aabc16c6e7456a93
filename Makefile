# Short names for CMake's builds of the text engine. docs/c-and-javascript.md describes them.

WINDOWS_CXX ?= x86_64-w64-mingw32-g++-posix

# $(call install,GOAL,OPTIONS) builds in out/build/GOAL, and puts all files side by side in out/GOAL.
install = cmake -S . -B out/build/$(1) $(2) -DCMAKE_INSTALL_PREFIX=out/$(1) \
  -DCMAKE_INSTALL_BINDIR:PATH=. -DCMAKE_INSTALL_LIBDIR:PATH=. -DCMAKE_INSTALL_INCLUDEDIR:PATH=. && \
  cmake --build out/build/$(1) && cmake --install out/build/$(1) --strip

.PHONY: c check windows wasm
c:
	+$(call install,c)

check:
	+$(call install,c,-DTF_CTC_TESTS=ON)
	ctest --test-dir out/build/c --output-on-failure

windows:
	+$(call install,windows,-DCMAKE_SYSTEM_NAME=Windows -DCMAKE_CXX_COMPILER=$(WINDOWS_CXX))

wasm:
	emcmake cmake -S . -B out/build/wasm
	+cmake --build out/build/wasm
