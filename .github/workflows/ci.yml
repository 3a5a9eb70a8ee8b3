name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: bash .ci/run
  versions:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      matrix:
        include:
          # Both install PyTorch, whose CPU device runs the tests of the device path.
          - { python: "3.11", packages: "-c tools/floors.txt pyparsing==3.2.*" }  # 3.3 warns of matplotlib 3.9
          - { python: "3.13", packages: "" }
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: pip install -e ".[dev,gpu]" ${{ matrix.packages }}
      - run: pytest -q -n 2
