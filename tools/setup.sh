# What the scripts in this folder share. All but Debian's packages goes into the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Without bytecode, each of the tests' many processes would compile torch or setuptools again.
unset PYTHONDONTWRITEBYTECODE

TORCH=torch==2.13.0
# These tests of the whole program run under the sanitizers, and so need not run without them too.
SANITIZED_TESTS=(
  tests/e2e/test_{cache_links,command_line,gcc,shared_headers}.py
  tests/e2e/test_dropping.py::test_files_still_share_the_parse_of_their_start
)

say() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS" >&2; }

# Ends the script. The arguments name what failed.
conclude() {
  local IFS=,
  say "${*:-All passed}${1:+ failed}"
  exit $(($# != 0))
}

need_debian_packages() {
  if ! command -v apt-get > /dev/null; then
    echo "There is no apt-get here, so these are taken to be installed: $*" >&2
    return
  fi
  local package absent=() as_root=(env DEBIAN_FRONTEND=noninteractive)
  for package; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2> /dev/null)" = installed ] ||
      absent+=("$package")
  done
  [ ${#absent[@]} != 0 ] || return 0
  say "Installing ${absent[*]}"
  [ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -qq --no-install-recommends "${absent[@]}" > /dev/null
}

# Makes the venv $1 if it is not there, and enters it. Further words go to `python3 -m venv`.
enter_venv() {
  if ! python3 -c 'import ensurepip, os, sysconfig
assert os.path.exists(sysconfig.get_path("include") + "/Python.h")' 2> /dev/null; then
    need_debian_packages ca-certificates python3-venv python3-dev
  fi
  [ -x "$1/bin/pip" ] || python3 -m venv "$@"
  export VIRTUAL_ENV=$PWD/$1 PATH=$PWD/$1/bin:$PATH
}

# Without a CUDA toolkit, installs NVIDIA's wheels of the release that torch was built with.
need_nvcc() {
  if command -v nvcc > /dev/null; then return; fi
  if [ ! -x "${CUDA_HOME:=/usr/local/cuda}/bin/nvcc" ]; then
    local release
    release=$(python -c 'import torch; print(torch.version.cuda or "")' 2> /dev/null)
    if [ "${release%%.*}" != 13 ]; then
      echo "There is no nvcc, and NVIDIA's wheels have none for this torch. Install the CUDA" \
        "toolkit ${release:-and a torch that is built for it}." >&2
      exit 1
    fi
    say "Installing nvcc $release"
    pip install --quiet "cuda-toolkit[nvcc,cccl,crt,cudart,nvvm]==$release.*"
    CUDA_HOME=$(python -c 'import sysconfig; print(sysconfig.get_path("platlib"))')/nvidia/cu13
    # Wheels cannot hold links, and builds ask for these names.
    ln -sfn libcudart.so.13 "$CUDA_HOME/lib/libcudart.so"
    ln -sfn lib "$CUDA_HOME/lib64"
  fi
  export CUDA_HOME PATH=$CUDA_HOME/bin:$PATH
}
