# yaml-language-server: $schema=../../docs/pipeline.schema.json
name: orders
source:
  file: {path: orders.jsonl}
steps:
  - filter: record.status != "test"
  - name: has_items
    check: size(record.items) > 0
    message: an order needs an item
  - lookup: {file: shops.jsonl, key: id, match: record.shop, into: shop}
  - set:
      total: record.cents / 100
      country: record.shop.country.upperAscii()
  - remove: [cents, shop, items, status]
sinks:
  - {name: large, when: record.total >= 100, file: {path: out/large.jsonl}}
  - {name: other, file: {path: out/other.jsonl}}
