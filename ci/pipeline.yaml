# The one pipeline. `rocforge ci` runs it, here and on any CI system. See docs/ci.md.
schema: 1
steps:
  - name: lint
    run: rocforge lint
    env: {RUFF_OUTPUT_FORMAT: concise}

  # This step and `tests` are the two halves of `rocforge test`.
  - name: fast-tests
    run: rocforge test --fast --junit {junit}

  - name: toolchain
    run: rocforge build-llvm --recipe {recipe}

  - name: dialect
    run: rocforge build-dialect --recipe {recipe}

  - name: tests
    run: rocforge test --skip-fast --recipe {recipe} --junit {junit}

  - name: container-smoke
    run: rocforge smoke --runtime container --recipe {recipe} --junit {junit}
    needs: engine

  # In place of the two above: all but pytest runs in containers.
  - name: container-tests
    run: rocforge test --skip-fast --gpu --runtime container --recipe {recipe} --junit {junit}
    needs: engine
    default: false

  - name: all-tests
    run: rocforge test --all --recipe {recipe} --junit {junit}
    default: false

  - name: gpu-smoke
    run: rocforge smoke --device hip --recipe {recipe} --junit {junit}
    default: false

  - name: package
    run: rocforge package --recipe {recipe} --out {out}/package

  - name: push
    run: rocforge cache.push --recipe {recipe}
    needs: cache
