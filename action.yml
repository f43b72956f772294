# For other projects' workflows. See docs/ci.md.
name: Set up LLVM with rocforge
description: Restores or builds a recipe's LLVM, and sets the environment of the later steps.

inputs:
  recipe:
    description: A recipe's name or path. Without one, the project's default.
    default: ""
  dialect:
    description: With "true", the TDM dialect is built too.
    default: "false"
  cache:
    description: The address of a shared cache. Without one, GitHub's own cache keeps a folder.
    default: ""
  push:
    description: With "true", the shared cache gets what was built. A pull request does not push.
    default: ${{ github.event_name != 'pull_request' }}

outputs:
  prefix:
    description: The toolchain's install prefix.
    value: ${{ steps.build.outputs.prefix }}

runs:
  using: composite
  steps:
    # The key is known only after the build, so this takes the latest folder, whatever its key.
    - id: restore
      if: ${{ !inputs.cache }}
      uses: actions/cache/restore@v4
      with:
        path: ~/.cache/rocforge-action
        key: rocforge-action-${{ inputs.recipe }}-${{ inputs.dialect }}-
        restore-keys: rocforge-action-${{ inputs.recipe }}-${{ inputs.dialect }}-
    - id: build
      shell: bash
      env:
        RECIPE: ${{ inputs.recipe }}
        DIALECT: ${{ inputs.dialect }}
        SHARED_CACHE: ${{ inputs.cache }}
        PUSH: ${{ inputs.push }}
        RESTORED: ${{ steps.restore.outputs.cache-matched-key }}
      run: '"$GITHUB_ACTION_PATH/ci/action.sh"'
    - if: ${{ steps.build.outputs.new-key }}
      uses: actions/cache/save@v4
      with:
        path: ~/.cache/rocforge-action
        key: rocforge-action-${{ inputs.recipe }}-${{ inputs.dialect }}-${{ steps.build.outputs.new-key }}
