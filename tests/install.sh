#!/bin/sh
# Installs the committed tree from a wheel and from a git URL, each outside the checkout and into an
# environment of its own, and runs a program and installs a service with each. The wheel is built
# from the sdist, as pip would build it, so a file that the sdist lacks fails the test too.
# Where micromamba is present, it also tries the wheel under conda-forge's Python.
set -eu
checkout=$(pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# Usage: check ENVIRONMENT SOURCE
check() {
    "$1/bin/python" -m pip install --quiet "$2"
    answer=$("$1/bin/npumux" run --private -- "$1/bin/python" "$checkout/examples/matmul.py")
    [ "$(echo $answer)" = "[[19. 22.] [43. 50.]]" ] || { echo "$2 gave: $answer"; exit 1; }
    XDG_RUNTIME_DIR="$scratch" "$1/bin/npumux" doctor >doctor.log || { cat doctor.log; exit 1; }
    chip=$("$1/bin/npumux" run --private -- npu-smi info -t board -i 0 -c 0)
    echo "$chip" | grep -q "Chip Name *: 910B4" || { echo "$2 gave: $chip"; exit 1; }
    rm -rf config
    XDG_CONFIG_HOME="$scratch/config" XDG_RUNTIME_DIR="$scratch" \
        "$1/bin/npumux" service install --user >/dev/null
    grep -qF "$(pwd -P)/$1/bin/python" config/systemd/user/npumuxd.service ||
        { echo "$2 gave a unit that starts another Python"; exit 1; }
    "$1/bin/npumuxd" --config config/npumux/npumuxd.toml --check >/dev/null
    echo "runs when installed from $2 into $1"
}

git clone --quiet "$checkout" clone
"$checkout/.venv/bin/python" -m build --outdir dist clone >build.log 2>&1 ||
    { cat build.log; exit 1; }
rm -rf clone

if command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$scratch/conda" \
        --override-channels --channel conda-forge python=3.12 pip >conda.log 2>&1 ||
        { cat conda.log; exit 1; }
    check conda dist/*.whl
else
    echo "conda-forge's Python was not tried, since micromamba is not on PATH"
fi

for source in dist/*.whl "git+file://$checkout"; do
    "${PYTHON:-python3}" -m venv --clear "an environment"
    check "an environment" "$source"
done
