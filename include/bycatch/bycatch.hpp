#pragma once

// All of the library. Start at `bycatch::from`, in composer.hpp.

#include <bycatch/composer.hpp>
#include <bycatch/files.hpp>
#include <bycatch/plugins.hpp>
