import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: [".venv*/", "build/", "site/"] },
  js.configs.recommended,
  {
    // pacbench/web/rendering.py puts these before the code. ART is the colours and the fixed places.
    languageOptions: { globals: { ...globals.browser, ART: "readonly", RELEASE: "readonly" } },
    rules: { eqeqeq: "error", "max-len": ["error", 120], "no-var": "error", "prefer-const": "error" },
  },
];
