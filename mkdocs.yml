site_name: coldspin
theme:
  name: readthedocs
  highlightjs: false
markdown_extensions: [tables, fenced_code]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            docstring_options:
              warnings: false
nav:
  - index.md
  - modelling.md
  - routes.md
  - schedules.md
  - amounts.md
  - writing.md
  - labels.md
  - problems.md
  - solving.md
  - methods.md
  - constraints.md
  - black-boxes.md
  - structure.md
  - sampling.md
  - learning.md
  - notebooks.md
  - pictures.md
  - command-line.md
  - formats.md
  - clusters.md
  - switching.md
  - pyqubo.md
  - or-tools.md
  - examples.md
  - chapter.md
  - benchmarks.md
  - architecture.md
  - api.md
