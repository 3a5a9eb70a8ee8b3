# `make docs` copies this into _proc/, beside the pages, and runs Quarto there.
project:
  type: website
  output-dir: ../_docs
  resources: [LICENSE, CITATION.cff, nfda/data/SRBCT-NOTICE.txt]

format:
  html:
    theme: cosmo
    toc: true
    code-overflow: wrap
    tbl-colwidths: false
    grid: { body-width: 950px, sidebar-width: 300px }
    header-includes: |
      <style>pre, pre.sourceCode { font-size: 0.78rem } .cell-output pre code { white-space: pre-wrap }</style>

website:
  title: nfda
  page-navigation: true
  sidebar:
    style: docked
    search: true
    collapse-level: 1
    contents:
      - { href: index.ipynb, text: Home }
      - section: Book
        contents: nbs/*.ipynb
      - section: Guides
        contents:
          - nbs/guides/first_classifier.ipynb
          - nbs/guides/messy_table.ipynb
          - nbs/guides/explain_a_model.ipynb
          - nbs/guides/numeric_target.ipynb
          - nbs/guides/served_decision.ipynb
          - nbs/guides/biomarker_study.ipynb
          - nbs/guides/believable_picture.ipynb
          - nbs/guides/which_inputs_matter.ipynb
          - nbs/guides/text_intents.ipynb
          - nbs/guides/signals.ipynb
          - nbs/guides/eeg.ipynb
          - nbs/guides/small_network.ipynb
          - nbs/guides/streams_and_dask.ipynb
          - nbs/guides/from_scikit_learn.ipynb
      - section: Reference
        contents:
          - docs/glossary.md
          - docs/inputs.md
          - docs/ensemble.md
          - docs/new_rows.md
          - docs/explaining.md
          - docs/certificate.md
          - docs/benchmarks.md
          - docs/limits.md
          - docs/scale.md
          - docs/saving.md
          - docs/theory.md
          - docs/data.md
          - CHANGELOG.md
          - section: API
            href: reference/index.md
            contents: reference/*
      - section: Engine
        contents:
          - docs/contributing.md
          - auto: nbs/engine
