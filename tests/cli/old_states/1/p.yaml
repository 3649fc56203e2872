name: deals
state_dir: state
source: {file: {path: in.jsonl}}
retry: {base: 1h, max: 1h}
dead_letters: {forward: [{file: copies.jsonl}]}
steps:
  - {name: clean, fields: {id: {required: true}, amount: {type: float, min: 0}}}
  - {name: call, exec: {command: [sh, service.sh]}}
sink: {file: {path: out.jsonl}}
