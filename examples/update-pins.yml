# Copy to .github/workflows/. Set the repository variables HATPIN_GIT_URL and HATPIN_GIT_REV to
# where hatpin's source is and the commit to build, and let Actions create pull requests.
name: Update pins

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions: {}
concurrency: update-pins

jobs:
  # `update` runs each new build's probes, so this job can write nothing.
  update:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    outputs:
      changed: ${{ steps.patch.outputs.changed }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: cargo install --locked --git "$URL" --rev "$REV" hatpin
        env:
          URL: ${{ vars.HATPIN_GIT_URL }}
          REV: ${{ vars.HATPIN_GIT_REV }}
      # Locking a Python tool needs uv. The runner has npm.
      - run: pipx install uv
      - run: hatpin update --min-age 3d --summary "$RUNNER_TEMP/summary.md"
        env:
          GITHUB_TOKEN: ${{ github.token }}
      # One tool's failure turns the run red, but the others still get their pull request.
      - id: patch
        if: ${{ !cancelled() }}
        run: |
          git add --all
          git diff --cached --exit-code > "$RUNNER_TEMP/pins.patch" || echo changed=true >> "$GITHUB_OUTPUT"
      - if: ${{ !cancelled() && steps.patch.outputs.changed }}
        uses: actions/upload-artifact@v6
        with:
          name: update
          path: |
            ${{ runner.temp }}/pins.patch
            ${{ runner.temp }}/summary.md

  pull-request:
    needs: update
    if: ${{ !cancelled() && needs.update.outputs.changed }}
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v7
        with:
          name: update
          path: ${{ runner.temp }}/update
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          git switch --create update-pins
          git apply --index "$RUNNER_TEMP/update/pins.patch"
          git -c user.name='github-actions[bot]' -c user.email='github-actions[bot]@users.noreply.github.com' \
            commit --message 'Update pinned tools'
          git push --force origin update-pins
          body=$RUNNER_TEMP/update/summary.md
          if [ "$(gh pr list --head update-pins --json number --jq length)" = 0 ]; then
            gh pr create --head update-pins --title 'Update pinned tools' --body-file "$body"
          else
            gh pr edit update-pins --body-file "$body"
          fi
