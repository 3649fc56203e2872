import js from "@eslint/js";
import globals from "globals";

// The page's files are joined into one script, so they are not modules.
export default [js.configs.recommended, {languageOptions: {sourceType: "script", globals: globals.browser}}];
