# Each target sets up what it needs in .venv and build/.
PYTHON ?= python3
SHELL := /bin/bash
export PATH := $(CURDIR)/.venv/bin:$(PATH)

INSTALL = pip install --no-build-isolation --config-settings=build-dir=build/release
DEFINE = --config-settings=cmake.define.
JOBS = $(shell nproc)
CUDA_MAJOR = $(shell nvcc --version | sed -n 's/.*release \([0-9]*\).*/\1/p')
SOURCES = $(shell git ls-files '*.c' '*.h' '*.cpp' '*.hpp')

.PHONY: demo test bench lint gpu-arrays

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
	pytest

# make bench ARGS="--device gpu --sizes 1-33"
bench: .venv/has-build .venv/has-bench .venv/has-peers
	$(INSTALL) $(DEFINE)MANYMAT_TESTS=OFF $(DEFINE)MANYMAT_BENCHMARKS=ON .
	$(MAKE) gpu-arrays
	manymat bench --native build/release/lib --output build/bench $(ARGS)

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
	  -DMANYMAT_INSTRUCTION_SETS=baseline -DMANYMAT_CUDA=OFF -DMANYMAT_HIP=OFF

.venv/has-%: pyproject.toml | .venv/bin/pip
	pip install --quiet --group $*
	touch $@

.venv/bin/pip:
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --upgrade pip
