// Binary packets from a source of our own, run durably. A corrupt packet's dead letter keeps its bytes, and its device
// as the key. Afterwards, try: bycatch dlq export .bycatch/packets

#include <bycatch/bycatch.hpp>

#include <array>
#include <iostream>
#include <stdexcept>

using namespace std::string_view_literals;

// A packet is 0xB7, a temperature in tenths of a degree (two bytes, high first), and the XOR of those three bytes.
constexpr std::array<std::pair<const char*, std::string_view>, 4> packets = {{
    {"boiler", "\xB7\x02\x8A\x3F"sv},
    {"cellar", "\xB7\x00\x7B\xFF"sv},
    {"attic", "\xB7\x01"sv},
    {"cellar", "\xB7\x00\x7C\xCB"sv},
}};

class Gateway final : public bycatch::Source {
 public:
  void open(const bycatch::Context& /*context*/, const bycatch::Checkpoints& checkpoints) override {
    next_ = checkpoints.contains("source") ? std::stoi(checkpoints.at("source")) : 0;
  }

  Status read(bycatch::Chunk& chunk) override {
    for (; next_ < std::ssize(packets) && !chunk.full(); ++next_) {
      const auto& [device, bytes] = packets[next_];
      chunk.add(bytes, next_, bycatch::Envelope{.key = device});
    }
    chunk.set_checkpoint(std::to_string(next_));
    return next_ < std::ssize(packets) ? Status::more : Status::end;
  }

 private:
  int next_ = 0;
};

bycatch::Json to_reading(const bycatch::Message& packet) {
  const auto byte = [&](std::size_t index) { return static_cast<unsigned char>(packet.bytes.at(index)); };
  if ((byte(0) ^ byte(1) ^ byte(2)) != byte(3)) throw std::runtime_error("the checksum is wrong");
  return bycatch::Json::object({{"device", *packet.envelope.key}, {"celsius", (byte(1) * 256 + byte(2)) / 10.0}});
}

int main() {
  const bycatch::RunResult result = bycatch::from<bycatch::Message>(std::make_shared<Gateway>())
                                        .map("unpack", to_reading)
                                        .to(bycatch::file_sink("readings.jsonl"))
                                        .run({.name = "packets"});
  std::cout << result.this_run.written << " written, " << result.this_run.dead << " dead\n";
}
