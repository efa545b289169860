// Copies into `dist` what the package takes from its one library. See src/parse.d.ts.

import { copyFileSync, readFileSync, writeFileSync } from "node:fs";

const library = "node_modules/eventsource-parser";
for (const file of ["parse.js", "errors.js"]) {
  const source = readFileSync(`${library}/dist/${file}`, "utf8");
  writeFileSync(`dist/${file}`, source.replace(/\/\/# sourceMappingURL.*/, ""));
}
copyFileSync(`${library}/LICENSE`, "dist/LICENSE-eventsource-parser");
