#!/usr/bin/env bash
# The work of action.yml: builds the recipe, fills the cache, and sets up the later steps.
set -euo pipefail

run=$GITHUB_ACTION_PATH/run
recipe=(${RECIPE:+--recipe "$RECIPE"})
folder=~/.cache/rocforge-action
export ROCFORGE_CACHE=${SHARED_CACHE:-$folder}
[[ $SHARED_CACHE ]] || mkdir -p "$folder"

prefix=$("$run" build-llvm "${recipe[@]}")
echo "prefix=$prefix" >>"$GITHUB_OUTPUT"
key=$("$run" cache.key "${recipe[@]}")
if [[ $DIALECT == true ]]; then
  dialect=$("$run" build-dialect "${recipe[@]}")
  key+=-$(basename "$(readlink -f "$dialect")")
fi

if [[ $SHARED_CACHE ]]; then
  [[ $PUSH != true ]] || "$run" cache.push "${recipe[@]}"
elif [[ $RESTORED != *"$key" ]]; then
  rm -rf "$folder" # or it would grow with every change to the recipe
  "$run" cache.push "${recipe[@]}"
  echo "new-key=$key" >>"$GITHUB_OUTPUT"
fi

# Only this one program of rocforge's environment, whose Python would hide the project's.
mkdir -p "$RUNNER_TEMP/rocforge"
ln -sf "$run" "$RUNNER_TEMP/rocforge/rocforge"
echo "$RUNNER_TEMP/rocforge" >>"$GITHUB_PATH"

exports=$("$run" env "${recipe[@]}")
earlier_path=$PATH
eval "$exports"
tr : '\n' <<<"${PATH%":$earlier_path"}" | tac >>"$GITHUB_PATH" # the last line comes first
sed -nE 's/^export (\w+)=.*/\1/p' <<<"$exports" | grep -vx PATH | while read -r name; do
  echo "$name=${!name}"
done >>"$GITHUB_ENV"
