#!/usr/bin/env bash
# Runs the Bazel of .bazelversion, fetching it into .cache if need be.
set -euo pipefail
cd "$(dirname "$0")/.."
version=$(cat .bazelversion)
cache=${TF_CTC_OPS_CACHE:-$PWD/.cache}
conda_bazel=$cache/bazel-$version
npm_bazelisk=$cache/bazelisk/node_modules/.bin/bazelisk

runs_pinned_major() {
  [[ $("$1" --version 2>/dev/null) == "bazel ${version%%.*}."* ]]
}

install_from_conda_forge() {
  tools/conda_forge.sh "$conda_bazel" "bazel=$version" || {
    echo "Could not get Bazel $version: install bazelisk, Bazel 7 or micromamba." >&2
    echo "To build without Bazel, run: pip install ." >&2
    exit 1
  }
  # The package's own launcher splits quoted arguments and needs JAVA_HOME.
  printf '#!/usr/bin/env bash\nJAVA_HOME=%q exec %q --output_user_root=%q "$@"\n' \
    "$conda_bazel/lib/jvm" "$conda_bazel/bin/bazel-real" "$conda_bazel/share/bazel" \
    >"$conda_bazel/launcher"
  chmod +x "$conda_bazel/launcher"
}

if [[ ! -x $conda_bazel/launcher ]]; then
  for name in bazelisk bazel; do
    if runs_pinned_major "$name"; then exec "$name" "$@"; fi
  done
  if [[ ! -x $npm_bazelisk ]] && ! command -v bazelisk >/dev/null && command -v npm >/dev/null; then
    echo "Installing bazelisk from npm" >&2
    npm install --silent --prefix "$cache/bazelisk" @bazel/bazelisk@1.28.1 >&2 || true
  fi
  if runs_pinned_major "$npm_bazelisk"; then exec "$npm_bazelisk" "$@"; fi
  install_from_conda_forge
fi

if bazelisk=$(command -v bazelisk || command -v "$npm_bazelisk"); then
  USE_BAZEL_VERSION=$conda_bazel/launcher exec "$bazelisk" "$@"
fi
exec "$conda_bazel/launcher" "$@"
