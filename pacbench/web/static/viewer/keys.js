// Keys that work anywhere on the page.

// A control keeps its own keys only for someone who came to it by Tab. After a click, ours go on.
export function listenForKeys(actions) {
  let cameByTab = false;
  addEventListener("pointerdown", () => (cameByTab = false));
  addEventListener("keydown", (event) => {
    cameByTab ||= event.key === "Tab";
    const latinLetter = event.code.replace("Key", "").toLowerCase();
    const action = actions[event.key] ?? actions[event.key.toLowerCase()] ?? actions[latinLetter];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    const isForControl =
      event.target.matches("select") ||
      (event.key === " " && event.target.matches("button:not(.row), summary, [type=checkbox]"));
    if (isForControl && cameByTab) return;
    if (isForControl) event.target.blur(); // Or the key would press it as it comes up.
    event.preventDefault();
    action();
  });
}
