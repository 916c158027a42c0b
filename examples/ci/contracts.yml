# Copy to .github/workflows/contracts.yml, and set these in the repository:
#   HEADWATER_PACKAGE     variable: what pip installs, such as git+https://git.example.com/headwater@v0.1.0
#   HEADWATER_URL         variable: your server. Without it, pull requests are checked offline and nothing is applied.
#   HEADWATER_READ_TOKEN  secret: a reader's token
#   HEADWATER_TOKEN       secret: a writer's token, or an admin's if teams and policy are applied from here
name: Contracts

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

env:
  CONTRACTS: contracts
  HEADWATER_PACKAGE: ${{ vars.HEADWATER_PACKAGE }}

jobs:
  check:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # The merge commit's first parent is the target branch.
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install "$HEADWATER_PACKAGE"
      - id: check
        name: Check contracts
        env:
          BASE: HEAD^1
          HEADWATER_URL: ${{ vars.HEADWATER_URL }}
          HEADWATER_TOKEN: ${{ secrets.HEADWATER_READ_TOKEN }}
        run: |
          arguments=("$CONTRACTS")
          # A fork's pull request gets no secret, so it is checked offline.
          if [ -z "$HEADWATER_URL" ] || [ -z "$HEADWATER_TOKEN" ]; then arguments+=(--against "$BASE"); fi
          headwater check "${arguments[@]}" --format markdown > report.md || [ $? -eq 1 ]
          cat report.md >> "$GITHUB_STEP_SUMMARY"
          headwater check "${arguments[@]}" --format github
      - name: Comment on the pull request
        if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        run: |
          [ -s report.md ] || exit 0
          gh pr comment "$NUMBER" --edit-last --create-if-none --body-file report.md

  apply:
    if: github.event_name == 'push' && vars.HEADWATER_URL != ''
    runs-on: ubuntu-latest
    concurrency: apply-contracts
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install "$HEADWATER_PACKAGE"
      - run: headwater apply "$CONTRACTS" --yes
        env:
          HEADWATER_URL: ${{ vars.HEADWATER_URL }}
          HEADWATER_TOKEN: ${{ secrets.HEADWATER_TOKEN }}
