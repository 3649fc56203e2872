# bycatch test orders.yaml
cases:
  - name: a large order
    input: {status: paid, shop: 1, cents: 12550, items: [lamp]}
    output: {total: 125.5, country: FR}
    sink: large
  - name: test orders are left out
    input: {status: test}
    output: []
  - name: an empty order
    input: {status: paid, items: []}
    failure: {step: has_items, message: needs an item}
  - name: an unknown shop
    input: {status: paid, shop: 3, items: [lamp]}
    failure: {type: not_found}
