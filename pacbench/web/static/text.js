// Figures as `pacbench inspect` writes them, and elements whose content is always text.

export const byId = (id) => document.getElementById(id);
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
export const grouped = (number) => number.toLocaleString("en-US");
export const counted = (number, one, many = `${one}s`) => `${grouped(number)} ${number === 1 ? one : many}`;
export const percent = (share) => `${Math.floor(share * 100 + 0.5 + 1e-9)}%`;
export const either = (words) => [words.slice(0, -1).join(", "), words.at(-1)].filter(Boolean).join(" or ");

export function secondsText(ticks, digits) {
  return `${(Math.floor((ticks * 10 ** digits + 30) / 60) / 10 ** digits).toFixed(digits)} s`;
}

export function clockText(tick) {
  const tenths = Math.floor(tick / 6);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

export const stemOf = (seed) => `seed-${String(seed).padStart(3, "0")}`;

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// Says on the control whether it worked. The clipboard's own API is missing on plain http.
export async function copy(text, control) {
  let isCopied = true;
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    const box = document.body.appendChild(element("textarea", "unseen", text));
    box.select();
    isCopied = document.execCommand("copy");
    box.remove();
  }
  control.dataset.label ??= control.textContent;
  control.textContent = isCopied ? "Copied" : "Not copied";
  setTimeout(() => (control.textContent = control.dataset.label), 1500);
}
