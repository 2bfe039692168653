name: leaderboard

# No path filter and no condition: a required check that is skipped stays pending or passes.
on: [pull_request, merge_group]

permissions: {}

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Switch to the base branch's verifier
        env:
          BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
        run: git checkout --quiet --detach "$BASE"
      # The runner's own Python is new enough.
      - uses: ./ # zizmor: ignore[self-repository]
        with:
          maintainers: ${{ vars.PACBENCH_MAINTAINERS || github.repository_owner }}
