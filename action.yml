name: cachecost check
description: Fail the job when LLM prompt caching regresses, or cannot be judged.
inputs:
  ledgers:
    description: Files, folders or globs, one a line. Default is the config's.
    default: ""
  baseline:
    description: A file made by `cachecost check --save-baseline`.
    default: ""
  args:
    description: Further options of `cachecost check`, quoted as in a shell. Nothing in them is expanded.
    default: ""
outputs:
  verdict:
    description: pass, fail or inconclusive.
    value: ${{ steps.check.outputs.verdict }}
runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      id: python
      with:
        python-version: "3.12"
        update-environment: false
    - id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/cachecost"
        "$RUNNER_TEMP/cachecost/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
    - id: check
      shell: bash
      # Inputs arrive as variables, so that no text of theirs is ever run.
      env:
        LEDGERS: ${{ inputs.ledgers }}
        BASELINE: ${{ inputs.baseline }}
        ARGS: ${{ inputs.args }}
      run: |
        "$RUNNER_TEMP/cachecost/bin/python" -I - <<'PYTHON'
        import os, shlex, subprocess, sys

        given = os.environ
        options = shlex.split(given["ARGS"]) + (["--baseline", given["BASELINE"]] if given["BASELINE"] else [])
        ledgers = [line.strip() for line in given["LEDGERS"].splitlines() if line.strip()]
        code = subprocess.call([sys.executable, "-I", "-m", "cachecost", "check", *options, "--", *ledgers])
        with open(given["GITHUB_OUTPUT"], "a") as output:
            print("verdict=" + {0: "pass", 1: "fail"}.get(code, "inconclusive"), file=output)
        sys.exit(code)
        PYTHON
