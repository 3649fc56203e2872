// Orders from two shops go through parse, enrich and validate. All their failures end in one ErrorHandler.

#include <bycatch/bycatch.hpp>

#include <iostream>
#include <map>

struct Order {
  std::string id;
  std::string currency;
  double total = 0;
};

// How an order appears in a failure.
std::string to_string(const Order& order) { return order.id + " in " + order.currency; }

using Rates = std::map<std::string, double>;

Order parse(const std::string& line) {
  const auto json = bycatch::Codec<bycatch::Json>::decode(line);
  return {json.at("id").as_string(), json.at("currency").as_string(), json.at("total").as_double()};
}

Order in_euros(const Order& order, const Rates& rates) {
  return {order.id, "EUR", order.total * rates.at(order.currency)};
}

bycatch::Result<Order> validate(const Order& order) {
  if (order.total <= 0) return bycatch::invalid("the total is not positive");
  return order;
}

int main() {
  const Rates rates = {{"EUR", 1}, {"GBP", 1.25}};
  const std::vector<std::string> web = {R"({"id": "W1", "currency": "GBP", "total": 40})",
                                        R"({"id": "W2", "currency": "XXX", "total": 5})"};
  const std::vector<std::string> store = {"S1;EUR;12", R"({"id": "S2", "currency": "GBP", "total": 0})"};

  bycatch::ErrorHandler handler;
  for (const auto* lines : {&web, &store}) {
    const auto result = bycatch::from(*lines)
                            .map("parse", parse)
                            .map("enrich", bycatch::with_side_inputs(in_euros, std::cref(rates)))
                            .map("validate", validate)
                            .report_to(handler)
                            .collect();
    for (const Order& order : result.outputs) std::cout << order.id << ": " << order.total << " EUR\n";
  }
  handler.close();

  for (const bycatch::Failure& failure : handler.failures()) {
    std::cout << failure.step() << " failed on " << failure.input() << " with " << failure.type() << "\n";
  }
}
