version: 1
name: custom_copy_file
description: Copies a file or folder to the full path `destination`.
effects: [read, edit]
visibility: { profiles: [assisted, yolo], compact: listed }
schema:
  source: { type: path, required: true }
  destination: { type: path, required: true }
  recursive: { type: boolean, default: false }
  overwrite: { type: boolean, default: false }
  dryRun: { type: boolean, default: false }
  permanent: { type: boolean, default: false }
result:
  changeId: { type: string, optional: true, description: "Absent after a dry run, and when nothing had to change." }
  created: { type: integer, description: "Files, links and folders, overwritten ones included." }
  skipped: { type: integer, optional: true, description: "Denied files, `.git`, pipes and sockets. The body names them." }
  dryRun: { type: boolean, optional: true }
  note: { type: string, optional: true }
handler: copy_file
examples:
  - files: { src/a.txt: "a\n", src/.env: "KEY=1\n" }
    arguments: { source: src, destination: copy, recursive: true }
    header: { skipped: 1 }
    after: { copy/a.txt: "a\n", copy/.env: null }
