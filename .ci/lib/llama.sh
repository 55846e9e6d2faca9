# shellcheck shell=bash
# conda-forge's llama.cpp, which holds llama-server and libggml. Source step.sh first.

LLAMA_PREFIX="$CI_CACHE/llama"

install_llama() {
  conda_client >/dev/null || die "llama.cpp comes from conda-forge; install micromamba"
  locked "$CI_CACHE/llama.lock" make_conda_env "$LLAMA_PREFIX" "$CHECKOUT/requirements/llama.txt"
}
