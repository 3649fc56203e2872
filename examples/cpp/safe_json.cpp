// Parses JSON with required fields. The parser holds no error handling, and no bad line stops the others.

#include <bycatch/bycatch.hpp>

#include <iostream>

struct Signup {
  std::string email;
  std::int64_t age = 0;
};

bycatch::Result<Signup> to_signup(const bycatch::Json& json) {
  Signup signup{json.at("email").as_string(), json.at("age").as_int()};
  if (signup.age < 0) return bycatch::invalid("age is negative");
  return signup;
}

int main() {
  const std::vector<std::string> lines = {
      R"({"email": "first@shop.example", "age": 31})",
      R"({"email": "second@shop.example", "age":)",
      R"({"age": 40})",
      R"({"email": "fourth@shop.example", "age": -1})",
  };

  const auto [signups, failures] =
      bycatch::from(lines).map("parse", bycatch::Json::parse).map("require", to_signup).collect();

  for (const Signup& signup : signups) std::cout << signup.email << " is " << signup.age << "\n";
  for (const bycatch::Failure& failure : failures) {
    std::cout << "line " << failure.position() << " failed in " << failure.step() << ": " << failure.message() << "\n";
  }
}
