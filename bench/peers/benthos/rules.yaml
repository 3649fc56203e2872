# The rules job. It reads and writes in batches, and logs nothing, which is Benthos at its quickest.
input:
  batched:
    child: {file: {paths: [input.jsonl], scanner: {lines: {}}}}
    policy: {count: 1000, period: 100ms}
pipeline:
  processors:
    - mapping: |
        root = if !this.exists("record_id") || this.amount < 0 {
          throw("the deal is not valid")
        } else if this.stage == "Lost" {
          deleted()
        } else {
          this.assign({"net": this.amount * 0.8, "owner_name": this.owner.name.uppercase(), "tag_count": this.tags.length()})
        }
    - catch:
        - mapping: |
            root.raw_message = content().string()
            meta file = "bad"
    - group_by_value: {value: '${! @file | "good" }'}
    - archive: {format: lines}
output:
  switch:
    cases:
      - {check: '@file == "bad"', output: {file: {path: bad.jsonl, codec: lines}}}
      - {output: {file: {path: good.jsonl, codec: lines}}}
logger: {level: "off"}
http: {enabled: false}
