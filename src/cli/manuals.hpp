#pragma once

// What is derived from the declarations of the commands.

#include <span>
#include <string>

namespace CLI {
class App;
}

namespace bycatch::cli {

/// For the end of `--help`.
std::string exit_codes_text();
std::string commands_in_markdown(const CLI::App& root);
std::string man_page(const CLI::App& root);
/// A line for each word that could finish the last of `words`. None means that a shell should offer file names.
std::string completions(const CLI::App& root, std::span<const std::string> words);

}  // namespace bycatch::cli
