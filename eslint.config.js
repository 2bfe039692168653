import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: [".venv*/", "build/", "site/"] },
  js.configs.recommended,
  {
    // ART is the colours and the fixed places, which pacbench/web/scripts.py puts before the code.
    languageOptions: { globals: { ...globals.browser, ART: "readonly" } },
    rules: { eqeqeq: "error", "max-len": ["error", 120], "no-var": "error", "prefer-const": "error" },
  },
];
