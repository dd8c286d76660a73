"""Where a study is kept: in memory, or in the file that docs/study-file.md describes."""
