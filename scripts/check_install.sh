#!/usr/bin/env bash
# Installs bakeoff from a wheel and from a git URL, away from the checkout, and uses each.
# The fine-tune downloads SmolLM2-135M. The git URL has what is committed.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
uv=$checkout/.venv/bin/uv
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# From a copy, so that nothing left by an earlier build can get into the wheel.
mkdir source
git -C "$checkout" ls-files -z | tar -C "$checkout" --null -T - -cf - | tar -C source -xf -
"$uv" build --quiet --out-dir dist source
make --silent -f "$checkout/Makefile" environment VENV=env

mkdir -p "my project/my_conf/model"
cd "my project"
echo "_target_: sklearn.linear_model.Ridge" >my_conf/model/mine.yaml
bakeoff=$work/env/bin/bakeoff
export WANDB_MODE=offline
unset PYTHONDONTWRITEBYTECODE # or each process would compile torch anew

for from in "$work"/dist/*.whl "git+file://$checkout"; do
  echo "Installing $from"
  "$uv" pip install --quiet --python "$work/env/bin/python" --reinstall-package bakeoff "$from"
  if [[ $from == *.whl ]]; then
    installed=$(echo "$work"/env/lib/*/site-packages/bakeoff)
    diff -r -x conf "$work/source/src/bakeoff" "$installed"
    diff -r "$work/source/conf" "$installed/conf"
  fi
  rm -rf llm sweep
  "$bakeoff" train model=llama_qlora trainer=debug data.rows=40 hydra.run.dir=llm
  "$bakeoff" train -m --config-dir my_conf model=mine,lightgbm logger=none hydra.sweep.dir=sweep
  ls llm/result.json sweep/{0_mine/result.json,1_lightgbm/result.json,report.html}
done
