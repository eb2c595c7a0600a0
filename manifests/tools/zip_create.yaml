version: 1
name: custom_zip_create
description: Writes a zip archive of a folder, without its ignored, dependency and denied files.
effects: [read, edit]
visibility: { profiles: [assisted, yolo], compact: listed }
schema:
  source: { type: path, default: "" }
  destination: { type: path, description: By default in _zip_temp/ }
  include: { type: list, items: { type: string } }
  exclude: { type: list, items: { type: string } }
  includeGit: { type: boolean, default: false, description: History can hold denied files. }
  overwrite: { type: boolean, default: false }
  dryRun: { type: boolean, default: false }
  permanent: { type: boolean, default: false }
result:
  changeId: { type: string, optional: true, description: "Absent after a dry run, and when nothing had to change." }
  path: { type: path }
  files: { type: integer }
  sourceBytes: { type: integer }
  bytes: { type: integer, optional: true, description: Of the archive. }
  skipped: { type: string, optional: true }
  dryRun: { type: boolean, optional: true }
  note: { type: string, optional: true }
handler: zip_create
examples:
  - files: { src/a.txt: "a\n", src/node_modules/b.js: "" }
    arguments: { source: src, destination: src.zip }
    header: { files: 1, skipped: src/node_modules/ }
