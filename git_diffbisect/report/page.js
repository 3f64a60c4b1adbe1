// Conveniences only: the page reads, and its probes open, without this script.
"use strict";

const map = document.getElementById("map");
const tip = document.getElementById("tip");
const places = JSON.parse(map.dataset.places);

map.addEventListener("pointermove", (event) => {
  const strip = event.target.closest(".row svg");
  tip.hidden = !strip;
  if (!strip) return;
  const box = strip.getBoundingClientRect();
  const position = ((event.clientX - box.left) / box.width) * map.dataset.width;
  tip.textContent = (places.find(([stop]) => position < stop) ?? places.at(-1))[1];
  const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, room))}px`;
  tip.style.top = `${event.clientY + 16}px`;
});
map.addEventListener("pointerleave", () => (tip.hidden = true));

map.addEventListener("keydown", (event) => {
  const probe = event.target.closest(".probe");
  const neighbours = { ArrowDown: probe?.nextElementSibling, ArrowUp: probe?.previousElementSibling };
  const summary = neighbours[event.key]?.querySelector("summary");
  if (!summary) return;
  event.preventDefault();
  summary.focus();
});

function openLinked() {
  const linked = document.getElementById(location.hash.slice(1));
  if (linked instanceof HTMLDetailsElement) linked.open = true;
}
addEventListener("hashchange", openLinked);
openLinked();

const copy = document.getElementById("copy");
if (copy && navigator.clipboard) {
  copy.hidden = false;
  copy.addEventListener("click", async () => {
    await navigator.clipboard.writeText(document.getElementById("next").textContent);
    copy.textContent = "Copied";
  });
}
