schema: 1
steps:
  - {name: push, run: "rocforge cache.push", needs: cache, default: false, env: {A: b}}
