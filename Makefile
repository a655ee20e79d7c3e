# The front door. The build itself is CMake's: see CMakePresets.json.
JOBS ?= $(shell nproc)
CMAKE_OPTIONS ?=
DEMO_OPTIONS ?=
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?=
MAKEFLAGS += --no-print-directory

# $(call compile,PRESET)
compile = cmake --preset $(1) $(CMAKE_OPTIONS) && cmake --build --preset $(1) --parallel $(JOBS)

.PHONY: build demo deb java spark test test-sanitized test-threads test-faults fuzz coverage \
        test-real bench lint clean
.NOTPARALLEL:

# Builds build/thaw and libthaw. Unlike the targets below, it installs nothing.
build:
	@tools/packages check build
	$(call compile,default)

demo:
	@tools/packages install build download
	$(call compile,default)
	build/thaw predict hf:dslim/bert-base-NER $(DEMO_OPTIONS) \
	    "Ada Lovelace showed the Royal Society her notes in London."

# Makes build/thaw_VERSION_ARCHITECTURE.deb. CPack gives its folders the modes that the umask leaves,
# and in the C locale it cannot read a path that has accents.
deb:
	@tools/packages install build deb
	$(call compile,default)
	umask 022 && LC_ALL=C.UTF-8 cpack --config build/CPackConfig.cmake -B build

# Installs io.thaw:thaw, with its sources and Javadoc, into the local Maven repository.
java:
	@tools/packages install build java
	cmake --preset default -DTHAW_JAVA=ON $(CMAKE_OPTIONS)
	cmake --build --preset default --parallel $(JOBS) --target thaw_java
	mvn --batch-mode --quiet --file bindings/java install -Dmaven.test.skip

# Adds io.thaw:thaw-spark, and downloads Spark to compile it against.
spark: java
	mvn --batch-mode --quiet --file bindings/spark install -Dmaven.test.skip

# Downloads no model.
test:
	@tools/packages install build test
	$(call compile,test)
	ctest --preset test --parallel $(JOBS)

# The same tests under AddressSanitizer and UndefinedBehaviorSanitizer.
test-sanitized:
	@tools/packages install build test
	$(call compile,sanitized)
	ctest --preset sanitized --parallel $(JOBS)

# Shared models and the server under ThreadSanitizer.
test-threads:
	@tools/packages install build test
	$(call compile,threads)
	ctest --preset threads --parallel $(JOBS)

# Fails every allocation, write and read in turn; `make test` takes a sample.
test-faults:
	@tools/packages install build test
	cmake --preset test $(CMAKE_OPTIONS)
	cmake --build --preset test --parallel $(JOBS) --target faults_test
	build/tests/faults/faults_test -j $(JOBS)

# libFuzzer under the same sanitizers: see tests/fuzz/README.md.
fuzz:
	@tools/packages install build fuzz
	$(call compile,fuzz)
	tests/fuzz/run build/fuzz --jobs $(JOBS) --seconds $(FUZZ_SECONDS) $(FUZZ_TARGETS)

# Fails unless the C and command tests run 90% of the lines under src/. Needs gcc.
coverage:
	@tools/packages install build test
	$(call compile,coverage)
	find build/coverage -name '*.gcda' -delete
	ctest --preset coverage --parallel $(JOBS)
	python3 tools/line_coverage.py build/coverage

# Real models against transformers and TensorFlow. Downloads several gigabytes.
test-real: build java
	tests/real/run

bench: build
	cmake --build --preset default --target kernels_bench
	bench/run

lint:
	@tools/packages install build test cross lint
	cmake --preset test $(CMAKE_OPTIONS)
	tools/lint $(JOBS)

clean:
	rm -rf build
