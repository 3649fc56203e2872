#pragma once

// What the manual's C++ examples take for granted, and how their results are printed.

#include <bycatch/bycatch.hpp>

#include <iostream>

struct Order {
  bool paid = false;
  int items = 0;
};
using Deal = bycatch::Json;

inline Order parse_order(const std::string& line) {
  const bycatch::Json order = bycatch::Codec<bycatch::Json>::decode(line);
  return {order.at("paid").as_bool(), static_cast<int>(order.at("items").as_int())};
}
inline std::vector<Order> items_of(const Order& order) { return std::vector(order.items, Order{order.paid, 1}); }
inline double call_pricing(const Order& order) { return order.items; }
inline bycatch::Json add_price(const bycatch::Json& order) { return order.with("price", order.at("items")); }

inline const std::vector<std::string> lines = {R"({"paid":true,"items":2})", R"({"paid":false,"items":1})", "oops"};
inline const auto chain = bycatch::from<std::string>({R"({"id":1})", R"({"id":2})"});
inline const bycatch::RunOptions options{.name = "example"};

inline void show(const std::vector<double>& prices, const std::vector<bycatch::Failure>& failures) {
  for (const double price : prices) std::cout << "price " << price << '\n';
  for (const auto& failure : failures) std::cout << "failed in " << failure.step() << ": " << failure.origin() << '\n';
}

inline void show(const bycatch::RunResult& result) {
  std::cout << "written " << result.ledger.written << ", dead " << result.ledger.dead << '\n';
}
