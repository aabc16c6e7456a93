# Builds the text engine alone, with neither Python nor TensorFlow. docs/c-and-javascript.md
# describes the goals: c (the default), check, windows and wasm.

listed = $(shell sed -n '/^ *$(1) \[$$/,/^ *\]/s/^ *"\(.*\)",$$/\1/p' cc/sources.bzl)
layer = $(addprefix cc/$(1)/,$(call listed,"$(1)":))

LAYERS := core unicode transcript regex tokenizer ngram cpu simd labels decoder aligner
SOURCES := $(foreach name,$(LAYERS),$(call layer,$(name))) \
  cc/capi/aligner.cc cc/capi/decoder.cc cc/capi/entry_points.cc
FLAGS := $(call listed,COMPILE_FLAGS =) -I. -MMD -DCTC_TEXT_ONLY -ffunction-sections -fdata-sections
# These are the functions that the header declares.
EXPORTS := ${shell grep -o 'tf_ctc_[a-z_]*(' cc/capi/tf_ctc.h | tr -d '(' | sort -u}
objects = $(SOURCES:%.cc=out/objects/$(1)/%.o)

WINDOWS_CXX ?= x86_64-w64-mingw32-g++-posix
EMXX ?= em++

.PHONY: c check windows wasm
c: out/c/libtf_ctc.so out/c/tf_ctc.h
windows: out/windows/tf_ctc.dll out/windows/tf_ctc.h
wasm: js/engine.js

check: c
	$(CC) -std=c99 -pedantic -Wall -Wextra -Werror tests/c/interface_test.c -Iout/c -Lout/c \
	  -Wl,-rpath,'$$ORIGIN' -ltf_ctc -lm -o out/c/interface_test
	out/c/interface_test tests/c/cats.ctc

out/%/tf_ctc.h: cc/capi/tf_ctc.h
	@mkdir -p $(@D)
	cp $< $@

out/objects/c/%.o: %.cc
	@mkdir -p $(@D)
	$(CXX) $(FLAGS) $(CXXFLAGS) -c $< -o $@

out/c/libtf_ctc.so: $(call objects,c)
	@mkdir -p $(@D)
	@echo '{ global: tf_ctc_*; local: *; };' > out/objects/exports.map
	$(CXX) -shared $^ -o $@ -pthread -ldl -s $(call listed,ENGINE_LINK_FLAGS =) $(LDFLAGS) \
	  -Wl,--gc-sections,--version-script=out/objects/exports.map

# GCC for Windows does not align the stack for AVX, so no move may rely on that.
out/objects/windows/%.o: %.cc
	@mkdir -p $(@D)
	$(WINDOWS_CXX) $(FLAGS) -Wa,-muse-unaligned-vector-move -c $< -o $@

out/windows/tf_ctc.dll: $(call objects,windows)
	@mkdir -p $(@D)
	@printf '%s\n' EXPORTS $(EXPORTS) > out/objects/exports.def
	$(WINDOWS_CXX) -shared -static $^ out/objects/exports.def -o $@ -s \
	  -Wl,--gc-sections,--out-implib,$@.a

out/objects/wasm/%.o: %.cc
	@mkdir -p $(@D)
	$(EMXX) $(filter-out -fPIC -fno-semantic-interposition,$(FLAGS)) -msimd128 -fwasm-exceptions \
	  -Wno-return-type-c-linkage -c $< -o $@

# conda-forge's Emscripten has too old a Binaryen to link at a higher level.
space := $() $()
comma := ,
js/engine.js: $(call objects,wasm)
	$(EMXX) $^ -o $@ -O1 -g0 -msimd128 -fwasm-exceptions -sMODULARIZE -sEXPORT_ES6 -sFILESYSTEM=0 \
	  -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=1MB -sEXPORTED_RUNTIME_METHODS=HEAPU8 \
	  -sEXPORTED_FUNCTIONS=_malloc,_free,$(subst $(space),$(comma),$(addprefix _,$(filter-out tf_ctc_decoder_open,$(EXPORTS))))

-include $(wildcard out/objects/*/cc/*/*.d)
