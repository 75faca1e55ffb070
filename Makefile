# Each target sets up what it needs in .venv and build/.
PYTHON ?= python3
SHELL := /bin/bash
export PATH := $(CURDIR)/.venv/bin:$(PATH)

INSTALL = pip install --no-build-isolation --config-settings=build-dir=build/release
DEFINE = --config-settings=cmake.define.
JOBS = $(shell nproc)
CUDA_MAJOR = $(shell nvcc --version | sed -n 's/.*release \([0-9]*\).*/\1/p')
LOCAL_ROCM = $(CURDIR)/build/hip6
# The user's ROCm, from AMD or from a distribution, or else a toolchain that is set up here.
ROCM := $(or $(ROCM_PATH),$(wildcard /opt/rocm),$(shell hipconfig --rocmpath 2> /dev/null),$(LOCAL_ROCM))
SITE = $(shell .venv/bin/python -c "import site; print(site.getsitepackages()[0])")
SOURCES = $(shell git ls-files '*.c' '*.h' '*.cpp' '*.hpp')

.PHONY: demo test bench hip hip-headers lint gpu-arrays

# make demo PHOTO=yours.jpg
demo: .venv/has-build .venv/has-demo
	$(INSTALL) $(DEFINE)MANYMAT_TESTS=OFF $(DEFINE)MANYMAT_BENCHMARKS=OFF .
	$(MAKE) gpu-arrays
	python examples/guided_filter.py $(if $(PHOTO),"$(PHOTO)") --output build/guided_filter.png

test: .venv/has-build .venv/has-test build/sanitized/build.ninja
	$(INSTALL) $(DEFINE)MANYMAT_TESTS=ON $(DEFINE)MANYMAT_BENCHMARKS=OFF .
	$(MAKE) gpu-arrays
	ctest --test-dir build/release --parallel $(JOBS) --verbose
	cmake --build build/sanitized --target manymat_tests --parallel $(JOBS)
	ctest --test-dir build/sanitized --parallel $(JOBS) --verbose
	pytest --numprocesses $(JOBS) --dist loadfile

# make bench ARGS="--device gpu --sizes 1-33"
bench: .venv/has-build .venv/has-bench .venv/has-peers
	$(INSTALL) $(DEFINE)MANYMAT_TESTS=OFF $(DEFINE)MANYMAT_BENCHMARKS=ON .
	$(MAKE) gpu-arrays
	manymat bench --native build/release/lib --output build/bench $(ARGS)

# make hip ROCM_PATH=/opt/rocm-7.0.0 CMAKE_HIP_ARCHITECTURES=gfx1030,gfx1151
# The local toolchain's runtime needs its own C++ library, which only preloading puts first.
hip: .venv/has-build $(if $(filter $(LOCAL_ROCM),$(ROCM)),build/hip6/share/hip/version)
	ROCM_PATH="$(ROCM)" $(INSTALL) $(DEFINE)MANYMAT_HIP=ON $(DEFINE)MANYMAT_TESTS=OFF \
	  $(DEFINE)MANYMAT_BENCHMARKS=OFF .
	LD_PRELOAD="$(if $(filter $(LOCAL_ROCM),$(ROCM)),$(ROCM)/lib/libstdc++.so.6)" manymat info

# Holds manymat's prototypes and enum values to the headers of a ROCm.
hip-headers:
	$(CXX) -std=c++20 -fsyntax-only -D__HIP_PLATFORM_AMD__ -Isrc -Itests \
	  $(addprefix -isystem ,$(HEADERS) $(ROCM)/include) tests/vendor/headers.cpp

build/hip%/share/hip/version: tools/hip-toolchain
	tools/hip-toolchain $* build/hip$*

lint: .venv/has-build .venv/has-lint
	clang-format --dry-run --Werror $(SOURCES)
	ruff format --check
	ruff check
	mypy
	.ci/tidy

# Says which back ends were built. Arrays on an NVIDIA card come from CuPy.
gpu-arrays:
	manymat info
	@if manymat info | grep -q '^cuda:0'; then pip install --quiet cupy-cuda$(CUDA_MAJOR)x; fi

# The GPU kernels on the host executor, and the portable CPU kernels, under ASan and UBSan.
build/sanitized/build.ninja: | .venv/has-build .venv/has-test
	cmake -S . -B build/sanitized -G Ninja -DMANYMAT_SANITIZE=ON -DMANYMAT_TESTS=ON \
	  -DMANYMAT_INSTRUCTION_SETS=baseline -DMANYMAT_CUDA=OFF -DMANYMAT_HIP=OFF \
	  -DMANYMAT_XLA_HEADERS="$(SITE)/jaxlib/include"

.venv/has-%: pyproject.toml | .venv/bin/pip
	pip install --quiet --group $*
	touch $@

.venv/bin/pip:
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --upgrade pip
