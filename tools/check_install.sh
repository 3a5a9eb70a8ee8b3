#!/usr/bin/env bash
# A built wheel, and an install from git, must each run the demo away from the checkout.
# The source distribution must hold every file that the tests and the manual need.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

"${PYTHON:-python3}" -m venv env
git clone -q "$repository" source
env/bin/pip install -q build
env/bin/python -m build -o dist source >build.log 2>&1 || { cat build.log; exit 1; }
missing=$(comm -23 <(git -C source ls-files | grep -v '^\.' | sort) \
  <(tar -tzf dist/*.tar.gz | cut -d/ -f2- | sort))
[ -z "$missing" ] || { echo "Missing from the source distribution: $missing" >&2; exit 1; }
for package in dist/*.whl "git+file://$repository"; do
  env/bin/pip install -q --no-compile "$package"
  env/bin/python -m nfda
  env/bin/python -c "
from importlib.util import find_spec
from nfda.datasets import load_srbct
assert not find_spec('nbdev') and not find_spec('fastcore')
assert load_srbct().X.shape == (63, 2308)"
  rm nfda-demo.png
  env/bin/pip uninstall -q -y nfda
done
