#!/usr/bin/env bash
# Builds wheels that are ready to publish: tools/wheels.sh FOLDER [PLATFORM...]
#
# It runs on Linux for x86-64, and needs binutils and micromamba, mamba or conda. Compilers and
# objects stay in the cache for the next run. docs/building.md describes the wheels.
set -euo pipefail
shopt -s inherit_errexit
root=$(cd "$(dirname "$0")/.." && pwd)
platforms=(linux-x86_64 linux-aarch64 windows-x86_64 macos-arm64 macos-x86_64)
usage() { echo "usage: $0 FOLDER [PLATFORM...], with platforms among: ${platforms[*]}" >&2 && exit 2; }
(($#)) || usage
destination=$(realpath -m "$1")
shift
(($#)) || set -- "${platforms[@]}"
for platform; do [[ " ${platforms[*]} " == *" $platform "* ]] || usage; done

cache=${TF_CTC_OPS_CACHE:-$root/.cache}/wheels
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$destination"

[[ -x $cache/python/bin/pip ]] || "${PYTHON:-python3}" -m venv "$cache/python"
PATH=$cache/python/bin:$PATH
pip install --quiet --no-compile 'scikit-build-core>=1.2,<2' cmake ninja 'ziglang==0.17.*' 'auditwheel>=6.3' patchelf
pip install --quiet --no-compile --no-deps 'jaxlib>=0.6.2' # For XLA's headers.

# Builds the wheel for $platform into a folder. Further arguments are settings of scikit-build-core.
build() {
  local folder=$1 tag=$2
  shift 2
  TF_CTC_OPS_TENSORFLOW=0 CXXFLAGS="-ffile-prefix-map=$root/=" \
    LDFLAGS="-s ${LDFLAGS:-}" pip wheel --quiet --no-deps --no-build-isolation --wheel-dir "$folder" "$root" \
    --config-settings=build-dir="$cache/build/$platform" --config-settings=wheel.tags="py3-none-$tag" \
    "${@/#/--config-settings=}"
}

# Installs packages of conda-forge into a folder of the cache.
from_conda_forge() {
  "$root/tools/conda_forge.sh" "$cache/$1" "${@:2}"
}

# Prints the path of a GCC that links against glibc 2.28, given an architecture, its name in conda,
# and the version of GCC.
old_glibc_compiler() {
  local architecture=$1 name=$2 version=$3
  from_conda_forge "gcc-$name" "gxx_impl_linux-$name=$version" "sysroot_linux-$name=2.28"
  # conda-forge's GCC writes its own folder into each library's search path.
  sed -i 's/%{!static:-rpath [^}]*}//' "$cache/gcc-$name"/lib/gcc/*/*/specs
  echo "$cache/gcc-$name/bin/$architecture-conda-linux-gnu-g++"
}

# Builds for an architecture of Linux, and publishes the wheel only if its tag is true. auditwheel
# names its own copy after the oldest glibc that would do, and would add any library that is missing.
build_manylinux() {
  local folder=$work/$platform
  build "$folder" "manylinux_2_28_$1" "${@:2}"
  auditwheel repair --exclude 'libtensorflow_*' --wheel-dir "$folder/audited" "$folder"/*.whl 2>"$folder/log" || true
  local audited=("$folder"/audited/*.whl)
  if [[ ! ${audited[0]} =~ manylinux_2_(1[0-9]|2[0-8])_ || $(python -m zipfile --list "${audited[0]}") == *.libs/* ]]; then
    cat "$folder/log" >&2
    echo "The wheel needs more than manylinux_2_28 promises." >&2 && exit 1
  fi
  mv "$folder"/*.whl "$destination"
}

# Prints VERSION=FOLDER for a minor version of TensorFlow, of which only the headers are kept.
tensorflow_headers() {
  local folder=$cache/tensorflow-$1
  if [[ ! -d $folder ]]; then
    pip install --quiet --no-compile --no-deps --target "$work/$1" "tensorflow-cpu==$1.*" >&2
    find "$work/$1/tensorflow" -mindepth 1 -maxdepth 1 ! -name include -exec rm -r {} +
    mv "$work/$1" "$folder.partial" && mv "$folder.partial" "$folder"
  fi
  echo "$(sed -n 's/^Version: //p' "$folder"/*.dist-info/METADATA)=$folder/tensorflow"
}

linux_x86_64() {
  local compiler minor tensorflows=
  # From GCC 13 on, <iostream> needs an initialiser that an old libstdc++ lacks.
  compiler=$(old_glibc_compiler x86_64 64 12.4)
  for minor in $(cd "$root/tools/packaging" && python -B -c 'import target_tensorflow as t; print(*t.SUPPORTED)'); do
    tensorflows+="${tensorflows:+;}$(tensorflow_headers "$minor")"
  done
  # CUDA 12 runs under the drivers that TensorFlow's own wheel does, and under all later ones.
  from_conda_forge cuda cuda-nvcc-tools=12.9 cuda-nvcc-dev_linux-64=12.9 cuda-cudart-{dev,static}=12.9

  # The ops must share TensorFlow's libstdc++, which is the system's and may be as old as GCC 7's.
  # So the linker takes all it can from that one, and only the rest from the compiler's archive.
  from_conda_forge old-runtime libstdcxx-ng=7.5
  mkdir -p "$cache/runtime"
  echo "INPUT(\"$cache/old-runtime/lib/libstdc++.so.6\" \"$("$compiler" -print-file-name=libstdc++.a)\")" \
    >"$cache/runtime/libstdc++.so"

  CXX=$compiler LDFLAGS="-L$cache/runtime" TF_CTC_OPS_CUDA=1 NVCC=$cache/cuda/bin/nvcc NVCC_CCBIN=$compiler \
    build_manylinux x86_64 "cmake.define.TF_CTC_TENSORFLOWS=$tensorflows"
}

linux_aarch64() {
  local compiler
  compiler=$(old_glibc_compiler aarch64 aarch64 14.3)
  CXX=$compiler LDFLAGS=-static-libstdc++ TF_CTC_OPS_CUDA=0 \
    build_manylinux aarch64 cmake.define.CMAKE_SYSTEM_NAME=Linux
}

with_zig() {
  ZIG=$(echo "$cache"/python/lib/*/site-packages/ziglang/zig) ZIG_TARGET=$1 TF_CTC_OPS_CUDA=0 \
    build "$destination" "$2" "cmake.toolchain-file=$root/tools/packaging/zig.cmake"
}

for platform; do
  echo "Building the wheel for $platform" >&2
  case $platform in
    linux-x86_64) linux_x86_64 ;;
    linux-aarch64) linux_aarch64 ;;
    windows-x86_64) with_zig x86_64-windows-gnu win_amd64 ;;
    macos-arm64) with_zig aarch64-macos.11.0 macosx_11_0_arm64 ;;
    macos-x86_64) with_zig x86_64-macos.11.0 macosx_11_0_x86_64 ;;
  esac
done
ls -l "$destination"/*.whl
