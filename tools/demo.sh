#!/usr/bin/env bash
# Sets everything up, then trains a text-line recogniser in Keras, exports it and reads with it.
set -euo pipefail
cd "$(dirname "$0")/.."
tools/setup.sh examples
exec .venv/bin/python examples/ocr_keras.py "$@"
