project:
  type: website
  render: [index.ipynb, "nbs/**/*.ipynb", "docs/*.md"]
  resources: [LICENSE, CITATION.cff]

format:
  html:
    theme: cosmo
    toc: true
    grid: { body-width: 950px }

website:
  navbar:
    background: primary
    search: true
  sidebar:
    style: floating

metadata-files: [nbdev.yml, sidebar.yml]
