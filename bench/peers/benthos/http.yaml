# The HTTP job: 256 threads, each of which posts a record and stores the reply in it.
input:
  file: {paths: [input.jsonl], scanner: {lines: {}}}
pipeline:
  threads: 256
  processors:
    - branch:
        processors:
          - http: {url: "${API_URL}", verb: POST, headers: {Content-Type: application/json}, timeout: 30s}
        result_map: root.reply = this
output:
  file: {path: good.jsonl, codec: lines}
logger: {level: "off"}
http: {enabled: false}
