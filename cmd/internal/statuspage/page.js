"use strict";

// A page outlives its status, so it says how old it is.
function showAge() {
  const minutes = Math.floor((Date.now() - Date.parse(document.querySelector("time").dateTime)) / 60000);
  const [count, unit] = minutes < 120 ? [minutes, "minute"] : minutes < 2880 ? [minutes / 60, "hour"] : [minutes / 1440, "day"];
  const age = document.getElementById("age");
  age.textContent = minutes < 1 ? "" : " (" + new Intl.RelativeTimeFormat("en").format(-Math.floor(count), unit) + ")";
  age.classList.toggle("stale", minutes >= 60);
}
showAge();
setInterval(showAge, 30000);

const filters = document.getElementById("filters");
const hosts = [...document.querySelectorAll(".host")];
const texts = hosts.map((host) => host.textContent.toLowerCase());

function show(isWanted) {
  hosts.forEach((host, row) => { host.hidden = !isWanted(host, row); });
  const count = hosts.filter((host) => !host.hidden).length;
  document.getElementById("shown").value = count === hosts.length ? "" : count + " of " + hosts.length;
}

function applyFilters() {
  const { kind, file, text } = filters.elements;
  const words = text.value.toLowerCase().split(/\s+/);
  show((host, row) =>
    (kind.value === "" || host.dataset.kinds.split(" ").includes(kind.value)) &&
    (file.value === "" || host.querySelector(`[data-file="${file.value}"]`)) &&
    words.every((word) => texts[row].includes(word)));
}

// A link leads to a host's row and opens it, or narrows the grid to the hosts of a finding.
function follow(link) {
  const rows = link.dataset.rows && new Set(link.dataset.rows.split(" "));
  filters.reset();
  if (rows) {
    filters.querySelector(":checked").checked = false;
  } else {
    document.querySelector(link.hash).open = true;
  }
  show((_, row) => !rows || rows.has(String(row)));
}

if (filters) {
  filters.hidden = false;
  filters.addEventListener("input", applyFilters);
  filters.addEventListener("submit", (event) => event.preventDefault());
  document.querySelectorAll(".names a").forEach((link) => link.addEventListener("click", () => follow(link)));
  const linked = hosts.find((host) => "#" + host.id === location.hash);
  if (linked) linked.open = true;
}
