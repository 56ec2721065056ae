- id: crdlint
  name: crdlint
  description: Finds CRD changes that prune data, and pipelines that cannot pull their images.
  language: script
  entry: scripts/pre-commit
  # A CRD and its objects are in different files, so the whole repository is checked.
  pass_filenames: false
  # pre-commit matches no deleted file, and a commit may do nothing but delete a CRD.
  always_run: true
