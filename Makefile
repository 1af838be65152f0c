# make             build and install into .venv/
# make fly         fly the bundled quadrotor round a square
# make test        run the C and Python tests
# make compare     build with the other of gcc and clang too, and compare their bits and those of older processors
# make arm         build for 64-bit Arm too, and compare its bits under emulation
# make extras-test install PyTorch and the other large extras, and run the tests that need them
# make dist        build the source archive and, from it, the wheel, into dist/
# make dist-test   install those, and the git repository, into clean environments, and fly them
# make bench       time nexus beside its rivals, and rewrite docs/speed.md; PARTS="flying joints" for some
# make lint        check format, static analysis, types and includes
# make sanitize    run the tests under ASan and UBSan
# make race        run the threaded paths under ThreadSanitizer
# make fuzz        fuzz each reader with clang's libFuzzer, for NEXUS_FUZZ_SECONDS (default 30)
# make format      reformat the sources
# make clean       delete .venv/, build/ and dist/

PYTHON ?= python3
MAKEFLAGS += --no-print-directory --silent
.DELETE_ON_ERROR:
.PHONY: all fly view test compare arm extras-test dist dist-test bench lint sanitize race fuzz format clean \
        tested c-build c-tests python-tests

# Targets share .venv and build/, so they take turns, but for those given to $(TOGETHER).
TOGETHER = $(MAKE) --jobs IN_PARALLEL=1
ifndef IN_PARALLEL
.NOTPARALLEL:
endif

export PATH := $(CURDIR)/.venv/bin:$(PATH)
export NEXUS_SYSTEM_LIBRARIES ?= OFF
export PIP_DISABLE_PIP_VERSION_CHECK := 1

# Folders count as inputs too, so that deleting a file rebuilds.
INPUTS := CMakeLists.txt pyproject.toml \
          $(shell find $(wildcard assets cmake include python src tools) -name __pycache__ -prune -o -print)
C_FILES = $(shell find $(wildcard bench examples include python src tests) -name '*.[ch]' -o -name '*.[ch]pp')
OTHER_CC = $(if $(findstring clang,$(shell $(CC) --version)),gcc,clang)
OTHER_CXX = $(if $(filter gcc,$(OTHER_CC)),g++,clang++)
HAVE_OTHER = $(and $(shell command -v $(OTHER_CC)),$(shell command -v $(OTHER_CXX)))

DOWNLOADS := $(CURDIR)/build/downloads
SHARE_DOWNLOADS := SKBUILD_CMAKE_DEFINE="NEXUS_DOWNLOADS=$(DOWNLOADS)"
QUIET := sh tools/quiet.sh
CONFIGURE := $(QUIET) cmake -S . -G Ninja -DPython_EXECUTABLE="$(CURDIR)/.venv/bin/python" \
             -DNEXUS_DOWNLOADS="$(DOWNLOADS)" -DNEXUS_SYSTEM_LIBRARIES=$(NEXUS_SYSTEM_LIBRARIES)
NINJA := ninja --quiet
CTEST := ctest --parallel 2 --output-on-failure --no-tests=error
# Many tests wait on a clock or a peer, so there are more workers than cores. Idle BLAS threads would spin.
PYTEST := NEXUS_PYTHON="$(CURDIR)/.venv/bin/python" OPENBLAS_NUM_THREADS=1 \
          .venv/bin/python -m pytest -q -n $(shell echo $$(($$(nproc) < 8 ? $$(nproc) + 1 : 8))) --dist worksteal

all:
	+$(TOGETHER) .venv/.installed .venv/.needs-run

tested:
	+$(TOGETHER) .venv/.installed .venv/.needs-test

SQUARE := .venv/bin/nexus run --vehicle quad --scene empty --controller pid --waypoint 0,0,2 --waypoint 4,0,2 \
          --waypoint 4,4,2 --waypoint 0,4,2 --waypoint 0,0,2 --waypoint 0,0,0

fly: all
	$(SQUARE)

view: all .venv/.needs-view
	$(SQUARE) --view --log

test: tested
	+$(TOGETHER) c-build .venv/.collected
	+$(TOGETHER) c-tests python-tests

# Steps of `test` and of `sanitize`.
BUILD := main
OPTIONS :=
MARKS := not extras
SELECT :=

c-build:
	echo "Building the tests"
	$(CONFIGURE) -B build/$(BUILD) -DNEXUS_TESTS=ON $(OPTIONS)
	$(NINJA) -C build/$(BUILD)

c-tests:
	$(CTEST) --test-dir build/$(BUILD) > build/$(BUILD)/ctest.log || { cat build/$(BUILD)/ctest.log; exit 1; }
	echo; sed -n '/tests passed/,$${/./s/^/C: /p}' build/$(BUILD)/ctest.log

# Some tests make a network of their own, which a user without root may do only inside a user namespace.
UNSHARE := unshare --map-current-user --keep-caps --net
UNSHARES = $(shell test "$$(id -u)" != 0 && $(UNSHARE) true 2> /dev/null && echo yes)

python-tests:
	$(PYTEST) -m "$(MARKS)$(if $(UNSHARES), and not own_network)" $(SELECT)
	$(if $(UNSHARES),$(UNSHARE) env $(PYTEST) -m "$(MARKS) and own_network" $$(grep -l own_network tests/test_*.py))

compare: tested
	$(if $(HAVE_OTHER),$(BUILD_OTHER))
	$(if $(HAVE_OTHER),NEXUS_OTHER_COMMAND="$(CURDIR)/build/$(OTHER_CC)/bin/nexus") \
	    $(PYTEST) tests/test_same_bits.py tests/emulated.py -k "not aarch64"

ARM_TESTS := test_kernel_math test_routines
LACKING_FOR_ARM = $(strip $(foreach tool,apt-get aarch64-linux-gnu-g++ qemu-aarch64,$(if $(shell command -v $(tool)),,$(tool))))

arm: tested
	$(if $(LACKING_FOR_ARM),echo "Skipped: make arm needs $(LACKING_FOR_ARM); see docs/building.md",$(CHECK_ARM))

define CHECK_ARM
echo "Building for aarch64, to compare bits"
test -d build/arm-sysroot || $(QUIET) sh tools/arm_sysroot.sh build/arm-sysroot
$(CONFIGURE) -B build/arm --toolchain cmake/aarch64.cmake -DCMAKE_SYSROOT="$(CURDIR)/build/arm-sysroot" -DNEXUS_TESTS=ON
$(NINJA) -C build/arm nexus_package resume $(ARM_TESTS)
for name in $(ARM_TESTS); do $(QUIET) $(CTEST) --test-dir build/arm -R "^$$name$$" || exit 1; done
$(PYTEST) tests/emulated.py -k aarch64
endef

extras-test: tested .venv/.needs-extras
	$(PYTEST) -m extras

define BUILD_OTHER
echo "Building with $(OTHER_CC), to compare bits"
CC=$(OTHER_CC) CXX=$(OTHER_CXX) $(CONFIGURE) -B build/$(OTHER_CC)
$(NINJA) -C build/$(OTHER_CC) nexus_package
endef

# auditwheel checks what the wheel needs of the system, and tags it with the oldest glibc that serves.
dist: .venv/.needs-build .venv/.needs-dist
	echo "Building the source archive, and the wheel from it"
	rm -rf dist build/dist
	$(SHARE_DOWNLOADS) $(QUIET) .venv/bin/python -m build --outdir build/dist
	$(QUIET) auditwheel repair --exclude 'libnexus*' --wheel-dir dist build/dist/*.whl
	cp build/dist/*.tar.gz dist

dist-test: tested dist
	$(SHARE_DOWNLOADS) .venv/bin/python -m pytest -q tests/dist_installs.py

bench: tested .venv/.needs-bench .venv/.needs-torch
	$(CONFIGURE) -B build/main
	$(NINJA) -C build/main nexus_bench
	NEXUS_PYTHON="$(CURDIR)/.venv/bin/python" .venv/bin/python bench $(PARTS)

# The command hands Python components over to an interpreter, which cannot load a sanitized library.
sanitize: tested
	+$(TOGETHER) c-build .venv/.collected BUILD=sanitize OPTIONS=-DNEXUS_SANITIZE=ON
	+$(SANITIZER_OPTIONS) NEXUS_COMMAND="$(CURDIR)/build/sanitize/bin/nexus" $(TOGETHER) c-tests python-tests \
	    BUILD=sanitize MARKS="not hands_over and not extras" SELECT="--ignore tests/test_installed.py"

INSTRUMENT = -B build/$@ -DNEXUS_TESTS=ON -DNEXUS_INSTRUMENT=$@ -DNEXUS_KERNELS_FROM="$(CURDIR)/build/main"

race: tested
	echo "Building with ThreadSanitizer"
	CC=gcc CXX=g++ $(CONFIGURE) $(INSTRUMENT)
	$(NINJA) -C build/race nexus_race
	NEXUS_RACE_BUILD="$(CURDIR)/build/race" $(PYTEST) tests/races.py

fuzz: tested
	echo "Building with libFuzzer, ASan and UBSan"
	CC=clang CXX=clang++ $(CONFIGURE) $(INSTRUMENT) -DNEXUS_SANITIZE=ON
	$(NINJA) -C build/fuzz fuzz
	$(SANITIZER_OPTIONS) NEXUS_FUZZ_SECONDS=$${NEXUS_FUZZ_SECONDS:-30} \
	    NEXUS_FUZZER="$(CURDIR)/build/fuzz/nexus_uav/tests/fuzz" $(PYTEST) -n 0 -s tests/test_fuzz.py

# A finding aborts, since a test of bad input would take the default exit status of 1 for a clean refusal.
# gcc 12's sanitizers misread a loaded library's thread-local block that lies 16 bytes into a page, and crash. The block
# comes from malloc, so it is checked without intercept_tls_get_addr too.
SANITIZER_OPTIONS := ASAN_OPTIONS=abort_on_error=1:allocator_may_return_null=1:intercept_tls_get_addr=0 \
                     UBSAN_OPTIONS=abort_on_error=1:print_stacktrace=1

# mypy reads the types of the packages that our source imports, which are among the tests'.
lint: .venv/.needs-build .venv/.needs-lint .venv/.needs-test
	echo "Checking format, includes and types"
	clang-format --dry-run --Werror $(C_FILES)
	ruff format --quiet --check
	ruff check --quiet
	$(QUIET) mypy
	.venv/bin/python tools/check_includes.py
	echo "Running clang-tidy"
	$(CONFIGURE) -B build/lint -DNEXUS_TESTS=ON
	printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -n 4 -P "$$(nproc)" $(QUIET) clang-tidy --quiet -p build/lint

format: .venv/.needs-lint
	clang-format -i $(C_FILES)
	ruff check --quiet --fix-only
	ruff format --quiet

clean:
	rm -rf .venv build dist

.venv/pyvenv.cfg:
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("$(PYTHON): too old; run make PYTHON=<Python 3.11 or later>")'
	$(PYTHON) -m venv .venv

.venv/.needs-%: pyproject.toml | .venv/pyvenv.cfg
	echo "Installing the $* requirements into .venv"
	.venv/bin/python tools/requirements.py $* > $@
	$(QUIET) .venv/bin/python -m pip install --no-compile --requirement $@

# One pip at a time adds requirements, while the compiler works.
.venv/.needs-run: | .venv/.needs-build
.venv/.needs-test: | .venv/.needs-run

# Python compiles what the tests import once here, and not in each worker.
.venv/.collected: .venv/.needs-test
	$(QUIET) .venv/bin/python -m pytest --collect-only -q
	touch $@

# The stamp is dated from before the build, so that a file edited meanwhile is built next time.
.venv/.installed: $(INPUTS) .venv/.needs-build
	echo "Building .venv/bin/nexus"
	touch $@.new
	SKBUILD_BUILD_DIR=build/main $(SHARE_DOWNLOADS) \
	    $(QUIET) .venv/bin/python -m pip install --no-build-isolation --no-deps --force-reinstall .
	mv $@.new $@
