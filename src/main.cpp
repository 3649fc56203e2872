#include "cli/commands.hpp"

int main(int argc, char** argv) { return bycatch::cli::main(argc, argv, bycatch::config::Registry::built_in()); }
