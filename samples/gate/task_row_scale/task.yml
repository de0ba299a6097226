# A task in GPU MODE's format: divide each row by its largest magnitude.
files:
  - {"name": "submission.py", "source": "@SUBMISSION@"}
  - {"name": "task.py", "source": "task.py"}
  - {"name": "reference.py", "source": "reference.py"}

lang: "py"

tests:
  - {"rows": 8, "columns": 128, "seed": 11}
  - {"rows": 7, "columns": 200, "seed": 12}

benchmarks:
  - {"rows": 1024, "columns": 1024, "seed": 21}
  - {"rows": 4096, "columns": 2048, "seed": 22}

ranking_by: "geom"
