version: 1
name: custom_read
description: >-
  Reads a text file as numbered lines, 500 by default, or several `paths` at once. Action list shows a
  folder, or finds files by a glob `pattern`. Action metadata gives type, size and line count.
effects: [read]
visibility: { profiles: [safe, assisted, yolo], compact: listed }
schema:
  action: { type: enum, values: [read, list, metadata], default: read }
  path: { type: path }
  paths: { type: list, items: { type: path }, max: 100 }
  startLine: { type: integer, min: 1 }
  endLine: { type: integer, min: 1 }
  tail: { type: integer, min: 0 }
  startColumn: { type: integer, min: 1, description: Continues a cut line. }
  pattern: { type: string }
  maxDepth: { type: integer, min: 1 }
  limit: { type: integer, min: 1, description: For list. }
  offset: { type: integer, min: 0, description: For list. }
route:
  tool: custom_file_inspector
  arguments:
    action: "{action}"
    path: "{path}"
    paths: "{paths}"
    startLine: "{startLine}"
    endLine: "{endLine}"
    tail: "{tail}"
    startColumn: "{startColumn}"
    pattern: "{pattern}"
    maxDepth: "{maxDepth}"
    limit: "{limit}"
    offset: "{offset}"
examples:
  - files: { a.txt: "one\n", b.txt: "two\n" }
    arguments: { paths: [a.txt, b.txt] }
    header: { files: 2 }
    body: "1\ttwo"
  - files: { src/a.rs: "", b.txt: "" }
    arguments: { action: list }
    body: "b.txt\nsrc/"
