# 3,201 films from the npm package vega-datasets; ./run.sh fetches them.
# Some titles are numbers (`1941`), which become strings. One is null, and seven films have no US gross.
name: movies
source:
  file: {path: movies.jsonl}
steps:
  - name: clean
    fields:
      Title: {type: string, required: true}
      US Gross: {type: int, required: true}
sink:
  file: {path: out/movies.jsonl}
