name: confirm
run-name: Confirm ${{ inputs.entry }}

# The maintainer names the player, so nothing in an entry chooses a secret or an address.
on:
  workflow_dispatch:
    inputs:
      entry:
        description: The entry's folder in replays/
        required: true
      player:
        description: PROVIDER/MODEL, or hf/NAME
        required: true
      max_cost:
        description: The most dollars to spend at a provider
        default: "5"
      minutes:
        description: The most minutes to play for, up to 330
        default: "300"
      send_extra_body:
        description: Send the entry's extra body, which you have read
        type: boolean
        default: false

permissions: {}

concurrency:
  group: confirm-${{ inputs.entry }}

env:
  ENTRY: ${{ inputs.entry }}

jobs:
  audit:
    runs-on: ubuntu-latest
    timeout-minutes: 355
    environment: confirm
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Install pacbench
        env:
          EXTRA: ${{ startsWith(inputs.player, 'hf/') && '[hf]' || '' }}
        run: |
          python3 -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/python" -m pip install --quiet ".$EXTRA"
          echo "$RUNNER_TEMP/venv/bin" >>"$GITHUB_PATH"
      # A slow model needs several runs, and none should buy the same answers again.
      - uses: actions/cache/restore@668228422ae6a00e4ad889ee87cd7109ec5666a7 # v5.0.4
        id: progress
        with:
          path: ${{ runner.temp }}/progress
          key: confirm/${{ inputs.entry }}/${{ inputs.player }}/${{ github.actor }}/${{ hashFiles(format('replays/{0}/*.zst', inputs.entry)) }}/${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: confirm/${{ inputs.entry }}/${{ inputs.player }}/${{ github.actor }}/${{ hashFiles(format('replays/{0}/*.zst', inputs.entry)) }}/
      - name: Audit the entry, and keep its fresh games
        env:
          PLAYER: ${{ inputs.player }}
          MAX_COST: ${{ inputs.max_cost }}
          MINUTES: ${{ inputs.minutes }}
          SEND_EXTRA_BODY: ${{ inputs.send_extra_body }}
          HF_TOKEN: ${{ startsWith(inputs.player, 'hf/') && secrets.HF_TOKEN || '' }}
          WORKSPACE: ${{ startsWith(inputs.player, 'anthropic/') && secrets.ANTHROPIC_WORKSPACE_ID || '' }}
          KEY: >-
            ${{ startsWith(inputs.player, 'openai/') && secrets.OPENAI_API_KEY
            || startsWith(inputs.player, 'anthropic/') && secrets.ANTHROPIC_API_KEY
            || startsWith(inputs.player, 'google/') && secrets.GOOGLE_API_KEY
            || startsWith(inputs.player, 'openrouter/') && secrets.OPENROUTER_API_KEY
            || startsWith(inputs.player, 'groq/') && secrets.GROQ_API_KEY
            || startsWith(inputs.player, 'together/') && secrets.TOGETHER_API_KEY
            || startsWith(inputs.player, 'deepseek/') && secrets.DEEPSEEK_API_KEY
            || startsWith(inputs.player, 'mistral/') && secrets.MISTRAL_API_KEY
            || startsWith(inputs.player, 'grok/') && secrets.XAI_API_KEY
            || startsWith(inputs.player, 'fireworks/') && secrets.FIREWORKS_API_KEY
            || '' }}
        run: .github/confirm/audit.sh "$RUNNER_TEMP/confirmed" "$RUNNER_TEMP/progress"
      - uses: actions/cache/save@668228422ae6a00e4ad889ee87cd7109ec5666a7 # v5.0.4
        if: ${{ always() }}
        with:
          path: ${{ runner.temp }}/progress
          key: ${{ steps.progress.outputs.cache-primary-key }}
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: ${{ !cancelled() }}
        with:
          name: confirmed
          path: ${{ runner.temp }}/confirmed
          include-hidden-files: true
          if-no-files-found: ignore

  # Apart from the audit, which loads a stranger's weights and so gets no token that can write.
  propose:
    needs: audit
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      actions: read
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Fetch the games
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh run download "$GITHUB_RUN_ID" --name confirmed --dir "$RUNNER_TEMP/confirmed"
      - name: Open the pull request
        env:
          GH_TOKEN: ${{ github.token }}
        run: .github/confirm/propose.sh "$RUNNER_TEMP/confirmed"
