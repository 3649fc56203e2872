# One library per folder, lowest layer first. A folder may use only what it lists here; `./dev lint` checks that.
bycatch_folder(core bycatch_needs::cctz bycatch_needs::xxhash)
bycatch_folder(json bycatch_core simdjson::simdjson)
