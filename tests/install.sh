#!/bin/sh
# Installs the committed tree from a wheel, from the sdist and from a git URL, each outside the
# checkout and into an environment of its own, and runs a program and installs a service with each.
set -eu
checkout=$(pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

git clone --quiet "$checkout" clone
"$checkout/.venv/bin/python" -m build --sdist --wheel --outdir dist clone >build.log 2>&1 ||
    { cat build.log; exit 1; }
rm -rf clone

for source in dist/*.whl dist/*.tar.gz "git+file://$checkout"; do
    "${PYTHON:-python3}" -m venv --clear "an environment"
    "an environment/bin/pip" install --quiet "$source"
    answer=$("an environment/bin/npumux" run --private -- \
        "an environment/bin/python" "$checkout/examples/matmul.py")
    [ "$(echo $answer)" = "[[19. 22.] [43. 50.]]" ] || { echo "$source gave: $answer"; exit 1; }
    rm -rf config
    XDG_CONFIG_HOME="$scratch/config" XDG_RUNTIME_DIR="$scratch" \
        "an environment/bin/npumux" service install --user >/dev/null
    grep -qF "\"$(pwd -P)/an environment/bin/python" config/systemd/user/npumuxd.service ||
        { echo "$source gave a unit that starts another Python"; exit 1; }
    "an environment/bin/npumuxd" --config config/npumux/npumuxd.toml --check >/dev/null
    echo "runs when installed from $source"
done
