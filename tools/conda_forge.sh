#!/usr/bin/env bash
# Installs packages of conda-forge into a folder, unless an earlier call has installed the same
# ones there: tools/conda_forge.sh FOLDER PACKAGE...
set -euo pipefail
folder=$1
shift
[[ $(cat "$folder/.packages" 2>/dev/null) != "$*" ]] || exit 0

conda=$(command -v micromamba || command -v mamba || command -v conda) || {
  echo "Getting $* from conda-forge needs micromamba, mamba or conda." >&2
  exit 1
}
echo "Installing $* from conda-forge" >&2
"$conda" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@" >&2
echo "$*" >"$folder/.packages"
