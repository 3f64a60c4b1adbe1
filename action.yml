name: git diffbisect
description: Find the hunks of a pull request or a push that break a test, and the patch that reverts them.
branding:
  icon: scissors
  color: red

inputs:
  command:
    description: The test command, as in a `run` step.
    required: true
  options:
    description: More options for `git diffbisect run`, such as `--max-duration 10m`.
    default: ""
  base:
    description: >-
      A branch or a commit whose merge base with HEAD passes. By default, the pull request's base,
      the default branch, or for a push to that, the commit before the push.
    default: ""
  failed:
    description: A JUnit XML or TAP report of the run that failed. It saves one run of the suite.
    default: ""
  working-directory:
    description: Where the command starts.
    default: "."
  artifact-name:
    description: The name of the uploaded patch and reports. Each job of a matrix needs its own.
    default: diffbisect-${{ github.job }}

outputs:
  status:
    description: "`complete`, `residue` or `error`, as in the JSON result."
    value: ${{ steps.search.outputs.status }}
  folder:
    description: Holds result.json, report.md and, if a revert passed and shows no secret, revert.patch.
    value: ${{ steps.search.outputs.folder }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: "3.12"
        update-environment: false # the test keeps the job's own Python
    - id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        bash "$GITHUB_ACTION_PATH/action/python.sh" "$PYTHON" -m venv "$RUNNER_TEMP/diffbisect-tool"
        bash "$GITHUB_ACTION_PATH/action/python.sh" "$RUNNER_TEMP/diffbisect-tool/bin/python" \
          -m pip install --quiet "$GITHUB_ACTION_PATH"
    - id: search
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_OPTIONS: ${{ inputs.options }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_FAILED: ${{ inputs.failed }}
      run: |
        bash "$GITHUB_ACTION_PATH/action/python.sh" "$RUNNER_TEMP/diffbisect-tool/bin/python" \
          "$GITHUB_ACTION_PATH/action/search.py"
    - uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.search.outputs.folder }}
        overwrite: true
