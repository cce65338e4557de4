site_name: cyquest
site_description: Certified searches for Calabi-Yau geometries
strict: true
# Plain file names, so that the site can be read from disk.
use_directory_urls: false

theme:
  name: material
  font: false  # a web font would be a network request
  features: [content.code.copy, navigation.sections]

nav:
  - index.md
  - Tutorials:
      - tutorials/axions.md
      - tutorials/standard-model.md
      - tutorials/counting.md
  - Running searches:
      - searches.md
      - input.md
      - output.md
      - many-polytopes.md
      - sweeps.md
      - python.md
      - plugins.md
  - Agents:
      - agents.md
      - dqn.md
      - local-search.md
      - sampling.md
  - Physics:
      - triangulations.md
      - threefold.md
      - axions.md
      - divisors.md
      - bundles.md
      - cohomology.md
      - fibrations.md
      - distinct.md
      - h491.md
      - fermat.md
      - papers.md
  - Reference:
      - glossary.md
      - api.md
      - benchmarks.md
      - architecture.md

validation:
  omitted_files: warn
  anchors: warn

markdown_extensions:
  - tables
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [framework, plugins]
          options:
            docstring_options: {warnings: false}
            heading_level: 3
            members_order: source
            show_root_heading: true
            show_source: false
