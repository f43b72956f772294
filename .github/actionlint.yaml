self-hosted-runner:
  labels: [gfx1250]
