# Gates pull requests with attndiff. Copy this to .github/workflows/attndiff.yml, and edit `env`.
#
# The runner needs a GPU, ROCm, and attndiff on its PATH. It runs the pull request's code, so in a
# public repository require approval for workflows from forks.
name: attndiff

on: pull_request

permissions:
  contents: read

concurrency:
  group: attndiff-${{ github.ref }}
  cancel-in-progress: true

env:
  KERNEL_BUILD: make libmine.so # a shell command, run at the top of the repository
  KERNEL: ./libmine.so # anything that --impl takes
  SUITE: pr
  WAIVERS: attndiff-waivers.yaml # used if it exists

defaults:
  run:
    shell: bash

jobs:
  gate:
    runs-on: [self-hosted, linux, rocm]
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
          persist-credentials: false

      - uses: actions/checkout@v4
        with:
          path: change
          persist-credentials: false

      # Exit code 1 means known failures. Any other, such as 125 for no GPU, fails the job.
      - name: Run the target branch, for a baseline
        working-directory: base
        run: |
          bash -ec "$KERNEL_BUILD"
          status=0
          attndiff run "$SUITE" --impl "$KERNEL" --device gpu --out "$RUNNER_TEMP/baseline" || status=$?
          if ((status > 1)); then exit "$status"; fi

      - name: Run the change against it
        working-directory: change
        run: |
          bash -ec "$KERNEL_BUILD"
          gate=(--baseline "$RUNNER_TEMP/baseline")
          if [[ -f $WAIVERS ]]; then gate+=(--waivers "$WAIVERS"); fi
          status=0
          attndiff run "$SUITE" --impl "$KERNEL" --device gpu "${gate[@]}" --out "$RUNNER_TEMP/results" || status=$?
          if [[ -s $RUNNER_TEMP/results/results.jsonl ]]; then
            attndiff report "$RUNNER_TEMP/results" "${gate[@]}"
            cat "$RUNNER_TEMP/results/report.md" >>"$GITHUB_STEP_SUMMARY"
          fi
          exit "$status"

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: attndiff
          overwrite: true
          path: |
            ${{ runner.temp }}/baseline
            ${{ runner.temp }}/results

  # A job of its own, so that a token that can write never meets the pull request's code. A fork's
  # token cannot comment; its report is in the gate's summary.
  comment:
    needs: gate
    if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: attndiff

      - name: Post the report
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.number }}
        run: gh pr comment "$PULL_REQUEST" --repo "$GITHUB_REPOSITORY" --body-file results/report.md
