# Copy this to .github/workflows/polyregion.yml. Set the repository variable POLYREGION_SOURCE to where
# pip finds polyregion, as in git+https://HOST/OWNER/polyregion@COMMIT.
name: polyregion
on: [push, pull_request]
permissions:
  actions: read # Uploading SARIF from a private repository needs this.
  contents: read
  security-events: write
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install "$SOURCE"
        env:
          SOURCE: ${{ vars.POLYREGION_SOURCE }}
      - name: Annotate the code, and fail on errors
        run: polyregion check . --format github
      # For pictures in the report, let POLYREGION_SOURCE be polyregion[notebook] @ git+https://...
      - if: ${{ !cancelled() }}
        run: polyregion check . --format html > polyregion.html || test $? -le 2
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: polyregion
          path: polyregion.html
      # The last two steps are for repositories that have code scanning. Delete them otherwise.
      - if: ${{ !cancelled() }}
        run: polyregion check . --format sarif > polyregion.sarif || test $? -eq 1
      - if: ${{ !cancelled() }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: polyregion.sarif
