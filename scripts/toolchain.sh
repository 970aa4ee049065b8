# What scripts/build and scripts/wheel share. They source it from the repository's root.

# use_venv FOLDER PYTHON: makes the environment if it is missing, and sets $venv and $pip.
use_venv() {
  venv=$PWD/$1
  [[ -x $venv/bin/pip ]] || "$2" -m venv "$venv"
  pip=("$venv/bin/pip" --disable-pip-version-check)
}

# Prints the path of CUDA 13's compiler, after installing one into $venv if there is none.
find_nvcc() {
  local nvcc
  nvcc=$(PATH=$PATH:/usr/local/cuda/bin command -v "${CUDACXX:-nvcc}" || true)
  if [[ -z $nvcc || ! $("$nvcc" --version) =~ release\ 1[3-9] ]]; then
    "${pip[@]}" install --quiet 'cuda-toolkit[cccl,crt,cudart,nvcc,nvtx,nvvm]==13.0.*' >&2 || return
    nvcc=$(echo "$venv"/lib/python*/site-packages/nvidia/cu13/bin/nvcc)
    ln -sfn lib "${nvcc%/bin/nvcc}/lib64" # where nvcc looks for its libraries
  fi
  echo "$nvcc"
}

# build_wheel FOLDER CMAKE_OPTION...: leaves a wheel for this machine in FOLDER/wheel.
build_wheel() {
  local folder=$1
  shift
  rm -rf "$folder/wheel"
  "${pip[@]}" wheel --verbose --no-build-isolation --no-deps --wheel-dir "$folder/wheel" \
    --config-settings=build-dir="$folder" "${@/#/--config-settings=cmake.define.}" .
}
