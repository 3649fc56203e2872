// The `bycatch` command with one more step, which a pipeline file uses as `- mask: {field: card, keep: 4}`.

#include <bycatch/bycatch.hpp>

bycatch::Plugins::Function make_mask(const bycatch::Json& options) {
  return [field = options.at("field").as_string(), keep = options.at("keep").as_int()](const bycatch::Json& record) {
    std::string text = record.at(field).as_string();
    for (std::int64_t index = 0; index + keep < std::ssize(text); ++index) text[index] = '*';
    return record.with(field, text);
  };
}

int main(int argc, char** argv) {
  bycatch::Plugins plugins;
  plugins.add({.name = "mask",
               .doc = "Hides all but the end of a field.",
               .options = {{.name = "field", .doc = "The field to hide.", .required = true},
                           {.name = "keep", .doc = "How many characters stay.", .fallback = "4"}},
               .make = make_mask});
  return bycatch::run_command(argc, argv, plugins);
}
