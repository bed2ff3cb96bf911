site_name: sgc_dgl
site_description: Fast, exact linear graph networks for DGL
use_directory_urls: false
exclude_docs: |
  hooks.py
  __pycache__/
hooks:
  - docs/hooks.py

theme:
  name: readthedocs
  highlightjs: false
extra_css: [site.css]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - index.md
  - install.md
  - Layers:
      - layers.md
      - from-sgconv.md
      - pipelines.md
      - gpu.md
      - precompute.md
  - Tasks:
      - node-classification.md
      - clustering.md
      - text.md
      - recipes.md
      - datasets.md
  - Your own files:
      - command-line.md
      - input-files.md
      - columns.md
  - API reference:
      - api/layers.md
      - api/tasks.md
      - api/data.md
  - Measurements:
      - performance.md
      - accuracy.md
  - Project:
      - architecture.md
      - changelog.md
      - The packed Cora: cora.md
      - licence.md

markdown_extensions:
  - pymdownx.arithmatex:
      generic: true
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_section_style: list
            docstring_options:
              warn_missing_types: false
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
