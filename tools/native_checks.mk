# Builds the TensorFlow-free C++ with other compilers and flags than Bazel's.
# Takes OUT, CXX and FLAGS. tools/sanitize.sh and tools/check_installs.sh use it.

SOURCES := $(wildcard cc/cpu/*/*.cc cc/text/*.cc cc/cpu/*.cc cc/lm/*.cc cc/core/*.cc)
OBJECTS := $(SOURCES:%.cc=$(OUT)/%.o)
COMPILE := $(CXX) -std=c++17 -ffp-contract=off -pthread -I. $(FLAGS)

.SECONDARY:

$(OUT)/%.o: %.cc
	@mkdir -p $(@D)
	@$(COMPILE) -MMD -MP -c $< -o $@

$(OUT)/%_test: $(OUT)/tests/native/%_test.o $(OBJECTS)
	@$(COMPILE) $^ -o $@

$(OUT)/fuzz_%: $(OUT)/tests/native/fuzz/%.o $(OBJECTS)
	@$(COMPILE) -fsanitize=fuzzer $^ -o $@

-include $(OBJECTS:.o=.d) $(wildcard $(OUT)/tests/native/*.d $(OUT)/tests/native/*/*.d)
