// Copy buttons, and this site's own address where it was not known at build time.

import { copy, element } from "./text.js";

for (const block of document.querySelectorAll("pre[data-own-address]")) {
  block.textContent = block.textContent.replaceAll(block.dataset.ownAddress, new URL(".", location).href);
}

for (const block of document.querySelectorAll("pre")) {
  const button = element("button", "copy", "Copy");
  button.onclick = () => copy(block.textContent, button);
  block.before(button);
}
