// The little that the pages cannot do by themselves: stay live, read a chart, search a picker and confirm.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const target = event.target.closest?.(selector);
    if (target) handle(target, event);
  });
}

// A part marked data-live is replaced when the server's version changes, unless someone is working in it.
const served = new Map(all("[data-live]").map((part) => [part.id, part.innerHTML]));

function inUse(part) {
  const selection = getSelection();
  return part.querySelector(":focus-visible, input:checked") || all("textarea", part).some((box) => box.value) ||
    (!selection.isCollapsed && selection.containsNode(part, true));
}

async function refresh() {
  const response = await fetch(location.pathname === "/inbox/answer" ? "/board" : location.href);
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of all("[data-live]")) {
    const next = fresh.getElementById(part.id);
    if (!next || next.innerHTML === served.get(part.id) || inUse(part)) continue;
    served.set(part.id, next.innerHTML);
    const open = all("details", part).map((details) => details.open);
    all("details", next).forEach((details, i) => (details.open = open[i] ?? details.open));
    part.replaceWith(next);
  }
}

// A page that is slow to make is asked for less often, so that watching never weighs on the rig.
async function stayLive(pause) {
  for (let took = 0; ; ) {
    await new Promise((wake) => setTimeout(wake, Math.min(Math.max(pause, 30 * took), 15000)));
    if (document.hidden) continue;
    const started = performance.now();
    document.getElementById("offline").hidden = await refresh().then(() => true, () => false);
    took = performance.now() - started;
  }
}

if (served.size > 0) stayLive(document.querySelector('[data-live="slowly"]') ? 15000 : 2000);

// A confirmation is shown once, not again on reload.
const address = new URL(location);
if (address.searchParams.has("done")) {
  address.searchParams.delete("done");
  history.replaceState(null, "", address);
}

function read(plot, index) {
  const steps = all(".steps i", plot), output = plot.querySelector("output");
  steps.forEach((step, i) => step.classList.toggle("read", i === index));
  output.textContent = steps[index]?.dataset.text.replaceAll("\n\t", "\n").replaceAll("\t", "  ") ?? "";
  output.classList.toggle("right", index < steps.length / 2);
}

on("pointerover", ".steps i", (step) => read(step.closest(".plot"), [...step.parentNode.children].indexOf(step)));
on("pointerout", ".plot", (plot, event) => event.pointerType === "touch" || read(plot, -1));
on("focusout", ".plot", (plot) => read(plot, -1));
on("keydown", ".plot", (plot, event) => {
  const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key], steps = all(".steps i", plot);
  if (!move) return;
  const at = steps.findIndex((step) => step.classList.contains("read"));
  read(plot, at < 0 ? steps.length - 1 : Math.min(Math.max(at + move, 0), steps.length - 1));
  event.preventDefault();
});

for (const picker of all(".picker")) {
  const search = picker.querySelector("input");
  picker.addEventListener("toggle", () => picker.open && search.focus());
  search.addEventListener("input", () => {
    for (const choice of all("button", picker)) choice.hidden = !choice.textContent.toLowerCase().includes(search.value.trim().toLowerCase());
  });
  picker.addEventListener("keydown", (event) => {
    const stops = [search, ...all("button:not([hidden])", picker)], move = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (move) {
      stops[stops.indexOf(event.target) + move]?.focus();
    } else if (event.key === "Escape") {
      picker.open = false;
      picker.querySelector("summary").focus();
    } else if (event.key === "Enter" && event.target === search) {
      if (search.value.trim()) stops[1]?.click();
    } else {
      return;
    }
    event.preventDefault();
  });
  document.addEventListener("click", (event) => picker.contains(event.target) || (picker.open = false));
}

on("click", "[data-opens]", (button) => document.getElementById(button.dataset.opens).showModal());
on("submit", "form", (_, { submitter }) => {
  if (submitter?.dataset.busy) Object.assign(submitter, { textContent: submitter.dataset.busy, disabled: true });
});
