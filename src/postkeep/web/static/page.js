// Keys, and the size of a message's frame. Every page also works without this.
"use strict";

function step(selector, by) {
  const all = [...document.querySelectorAll(selector)];
  const next = all[all.indexOf(document.activeElement) + by];
  next?.focus();
  return next;
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const query = document.querySelector("input[name=q]");
  const typing = event.target.matches("input, select");
  const onHit = event.target.matches(".hit");
  if (event.key === "/" && !typing) {
    query ? (query.focus(), query.select()) : location.assign("/");
  } else if ((event.key === "j" && !typing) || (event.key === "ArrowDown" && (onHit || event.target === query))) {
    step(".hit", 1);
  } else if ((event.key === "k" && !typing) || (event.key === "ArrowUp" && onHit)) {
    if (!step(".hit", -1)) query?.focus();
  } else if (event.target.matches(".chart a") && ["ArrowLeft", "ArrowRight"].includes(event.key)) {
    step(".chart a", event.key === "ArrowLeft" ? -1 : 1);
  } else {
    return;
  }
  event.preventDefault();
});

// A frame is as tall as its message. One that was laid out for a wider screen is scaled down.
function fit(frame) {
  const root = frame.contentDocument?.documentElement;
  if (!root || frame.contentDocument.URL === "about:blank") return;
  root.style.zoom = "";
  frame.style.height = "3rem";
  root.style.zoom = Math.max(0.4, Math.min(1, frame.clientWidth / root.scrollWidth));
  frame.style.height = `${Math.min(root.scrollHeight + 1, 30000)}px`;
}

for (const frame of document.querySelectorAll("iframe")) {
  frame.addEventListener("load", () => fit(frame));
  fit(frame);
}
