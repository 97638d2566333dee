# Sources are relative to a folder laid out like the Linux archive.
name: mongo-sink
version: ${VERSION}
arch: ${ARCH}
section: database
priority: optional
maintainer: The mongo-sink project
description: |
  load CSV, TSV or JSON from a pipe into MongoDB
  A Unix filter that converts rows by a column spec or a DataX job file and
  inserts, replaces, merges or deletes them in bulk.
contents:
  - src: mongo-sink
    dst: /usr/bin/mongo-sink
    file_info: {mode: 0755}
  - src: man/mongo-sink.1.gz
    dst: /usr/share/man/man1/mongo-sink.1.gz
    file_info: &readable {mode: 0644}
  - src: completion/mongo-sink.bash
    dst: /usr/share/bash-completion/completions/mongo-sink
    file_info: *readable
  - src: completion/_mongo-sink
    dst: /usr/share/zsh/vendor-completions/_mongo-sink
    file_info: *readable
  - src: completion/mongo-sink.fish
    dst: /usr/share/fish/vendor_completions.d/mongo-sink.fish
    file_info: *readable
  - src: "*.md"
    dst: /usr/share/doc/mongo-sink/
    file_info: *readable
  - src: docs/*.md
    dst: /usr/share/doc/mongo-sink/docs/
    file_info: *readable
