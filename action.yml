name: pacbench gate
description: Re-simulates the Pac-Man replays in a leaderboard pull request and judges the entry.
branding:
  icon: check-circle
  color: yellow

inputs:
  base:
    description: The commit to merge into.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
  head:
    description: The pull request's last commit. It is read as data and never run.
    default: ${{ github.event.pull_request.head.sha || github.event.merge_group.head_sha }}
  author:
    description: The login that the entry's "by" must match.
    default: ${{ github.event.pull_request.user.login }}
  maintainers:
    description: >-
      Logins that may change any entry, separated by spaces, commas or lines. Those in the base's
      .github/pacbench-maintainers.txt are added.
    default: ""
  dir:
    description: The folder that holds the entries, from the repository's top.
    default: replays

runs:
  using: composite
  steps:
    - name: Install the verifier that came with this action
      shell: bash
      run: |
        # Away from the workspace, so that none of its files can stand in for a module.
        cd "$RUNNER_TEMP"
        python3 -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' || {
          echo "::error::pacbench needs Python 3.11 or later: run actions/setup-python first."
          exit 1
        }
        python3 -I -m venv pacbench-gate
        # The gate needs four libraries and no build: compiling takes longer than it saves.
        pacbench-gate/bin/python -I -m pip install --quiet --disable-pip-version-check \
          --require-hashes --only-binary :all: \
          --requirement "$GITHUB_ACTION_PATH/.github/gate-requirements.txt"
        cp -R "$GITHUB_ACTION_PATH/pacbench" pacbench-gate/lib/python3*/site-packages/

    - name: Judge the pull request
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        HEAD: ${{ inputs.head }}
        AUTHOR: ${{ inputs.author }}
        MAINTAINERS: ${{ inputs.maintainers }}
        DIR: ${{ inputs.dir }}
      run: |
        if [ -z "$BASE" ] || [ -z "$HEAD" ]; then
          echo "::error::This is not a pull request event: give the inputs base, head and author."
          exit 1
        fi
        arguments=("--base=$BASE" "--head=$HEAD" "--dir=$DIR")
        if [ "${GITHUB_EVENT_NAME:-}" = merge_group ]; then
          arguments+=(--merge-queue)
        else
          arguments+=("--author=$AUTHOR")
        fi
        set -o noglob
        for login in ${MAINTAINERS//,/ }; do
          arguments+=("--maintainer=$login")
        done
        "$RUNNER_TEMP/pacbench-gate/bin/python" -I -m pacbench gate "${arguments[@]}"
