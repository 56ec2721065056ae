- id: crdlint
  name: crdlint
  description: Finds CRD changes that prune data, and pipelines that cannot pull their images.
  language: script
  entry: scripts/pre-commit
  # A CRD and its objects are in different files, so the whole repository is checked.
  pass_filenames: false
  files: (?i)(\.(ya?ml|json|py|ipynb|tf|tfvars|jinja|sh|bash|tgz|gz|zip)|\.crdlint\.toml)$
