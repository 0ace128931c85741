name: driftlens
description: Check whether a pull request's GitOps change will settle, and post the report as a comment and a status.

inputs:
  path:
    description: The folder that holds the Applications, in a checkout with fetch-depth 0.
    default: .
  fail-on:
    description: The severity that fails the job and the status. It is error, warning or never.
    default: error
  args:
    description: Further arguments for driftlens check, one to a line, such as --live=cluster.
    default: ""
  token:
    description: A token that may write to pull requests, statuses and checks.
    default: ${{ github.token }}
  binary:
    description: The path of a driftlens that is already installed. Without it the action builds its own.
    default: ""

runs:
  using: composite
  steps:
    - name: Name this source
      id: source
      if: inputs.binary == ''
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH/../.."
        sum=$(find . -name .git -prune -o -type f -print | LC_ALL=C sort | tr '\n' '\0' | xargs -0 git hash-object --no-filters -- | git hash-object --stdin)
        echo "sum=$sum" >>"$GITHUB_OUTPUT"
        echo "root=$PWD" >>"$GITHUB_OUTPUT"

    - name: Restore an earlier build
      id: restore
      if: inputs.binary == ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/driftlens-bin
        key: driftlens-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.sum }}

    - name: Install Go
      if: inputs.binary == '' && steps.restore.outputs.cache-hit != 'true'
      uses: actions/setup-go@v5
      with:
        go-version-file: ${{ steps.source.outputs.root }}/go.mod
        cache: false

    - name: Build driftlens
      if: inputs.binary == '' && steps.restore.outputs.cache-hit != 'true'
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH/../.."
        CGO_ENABLED=0 go build -buildvcs=false -o "$RUNNER_TEMP/driftlens-bin/driftlens" ./cmd/driftlens

    # The build is saved here, since a check that fails would skip a save at the job's end.
    - name: Save the build
      if: inputs.binary == '' && steps.restore.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/driftlens-bin
        key: ${{ steps.restore.outputs.cache-primary-key }}

    # A push to the default branch has nothing to check, and leaves a build that every pull request can restore.
    - name: Check the pull request
      if: github.event_name != 'push'
      shell: bash
      env:
        DRIFTLENS_FORGE_TOKEN: ${{ inputs.token }}
        DRIFTLENS_BINARY: ${{ inputs.binary }}
        DRIFTLENS_PATH: ${{ inputs.path }}
        DRIFTLENS_FAIL_ON: ${{ inputs.fail-on }}
        DRIFTLENS_ARGS: ${{ inputs.args }}
      run: |
        args=(check --comment "--fail-on=$DRIFTLENS_FAIL_ON")
        while read -r arg; do
          if [ -n "$arg" ]; then args+=("$arg"); fi
        done <<<"$DRIFTLENS_ARGS"
        # The report quotes the repository, which must not give commands to the runner.
        resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$resume"
        trap 'echo "::$resume::"' EXIT
        "${DRIFTLENS_BINARY:-$RUNNER_TEMP/driftlens-bin/driftlens}" "${args[@]}" -- "$DRIFTLENS_PATH" 2>&1
