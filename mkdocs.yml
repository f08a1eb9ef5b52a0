site_name: aikit
strict: true
hooks: [docs/hooks.py]
watch: [README.md]
exclude_docs: |
  *.py
  __pycache__/

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, search.highlight]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, primary: blue grey }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, primary: blue grey }

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: null
            extensions: ["docs/hooks.py:PlainDocstrings", "docs/hooks.py:Constructors"]
            filters: ["!^_"]
            inherited_members: true
            members_order: alphabetical
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_overloads: false
            show_root_toc_entry: false
            show_source: false
            show_symbol_type_heading: true

nav:
  - aikit: index.md
  - Guide:
      - guide/01-guard.md
      - guide/02-providers.md
      - guide/03-squad.md
      - guide/04-testing.md
      - guide/05-boss.md
      - guide/06-goals.md
      - guide/07-tactics.md
      - guide/08-debugging.md
      - guide/09-saves-and-files.md
      - guide/10-turns-and-scale.md
  - Reference:
      - Machines:
          - reference/states.md
          - reference/ticks.md
          - reference/conditions.md
          - reference/hierarchy.md
          - reference/events.md
          - reference/chance.md
          - reference/tasks.md
          - reference/plans.md
          - reference/turns.md
      - Contexts:
          - reference/providers.md
          - reference/services.md
          - reference/blackboard.md
          - reference/squads.md
      - Saves and files:
          - reference/saves.md
          - reference/save-format.md
          - reference/machine-files.md
          - reference/hot-reload.md
          - reference/lua.md
      - Tools:
          - reference/debugging.md
          - reference/replay.md
          - reference/recording-format.md
          - reference/inspector.md
          - reference/diagrams.md
          - reference/lint.md
          - reference/cli.md
          - reference/testing.md
          - reference/stories.md
      - Scale:
          - reference/sleep.md
          - reference/crowds.md
          - reference/batch.md
          - reference/performance.md
      - In a game:
          - reference/coming-from.md
          - reference/recipes.md
          - reference/shipping.md
          - reference/heist.md
  - API:
      - api/index.md
      - aikit: api/aikit.md
      - aikit.tasks: api/tasks.md
      - aikit.blackboard: api/blackboard.md
      - aikit.services: api/services.md
      - aikit.saves: api/saves.md
      - aikit.files: api/files.md
      - aikit.debug: api/debug.md
      - aikit.testing: api/testing.md
      - aikit.crowd: api/crowd.md
  - Contributing: architecture.md
