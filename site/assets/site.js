// Filters, sorting, search and look-up. Every page is whole without this. What a visitor chooses
// is kept in the address, so that Back and links keep it.
"use strict";

const FILTER_FROM_ROWS = 8;
const ROOT = new URL(".", document.currentScript.src);
const collator = new Intl.Collator("en", { numeric: true });

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const wordsOf = (text) => text.toLowerCase().split(/\s+/).filter(Boolean);
const chosen = (key) => new URLSearchParams(location.search).get(key) ?? "";

function choose(key, value) {
  const url = new URL(location.href);
  if (value) url.searchParams.set(key, value);
  else url.searchParams.delete(key);
  history.replaceState(null, "", url);
  for (const link of all(".pager a")) link.search = url.search;
}

// A box or a list whose value is kept under `key`.
function kept(control, key, changed) {
  control.value = chosen(key);
  control.addEventListener("input", () => {
    choose(key, control.value);
    changed();
  });
  return control;
}

function searchBox(label) {
  return make("input", { type: "search", placeholder: label, ariaLabel: label });
}

// What a cell says, without a command folded into it or words repeated for a phone.
function said(cell) {
  const parts = [...(cell.querySelector("summary") ?? cell).childNodes];
  return parts.filter((part) => !part.classList?.contains("aside")).map((part) => part.textContent).join("").trim();
}

function numberIn(cell) {
  const text = said(cell).replaceAll(",", "");
  return { "✓": 1, "✗": 0 }[text] ?? Number(text.match(/\d*\.?\d+/)?.[0] ?? NaN);
}

const headingsOf = (table) => [...table.tHead.rows[0].cells];
const columnOf = (table, title) => headingsOf(table).findIndex((it) => it.textContent === title);

// `order` is a column's title, after a "-" if it is to descend. Cells without a number go last.
function sort(table, order) {
  const sign = order.startsWith("-") ? -1 : 1;
  const column = columnOf(table, order.replace(/^-/, ""));
  if (!order || column < 0) return;
  const heading = headingsOf(table)[column];
  for (const other of headingsOf(table)) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign < 0 ? "descending" : "ascending");

  const isNumeric = heading.classList.contains("number");
  const keyed = [...table.tBodies[0].rows].map((row) => [(isNumeric ? numberIn : said)(row.cells[column]), row]);
  const byNumber = (a, b) => isNaN(a) - isNaN(b) || sign * (a - b) || 0;
  keyed.sort(([a], [b]) => (isNumeric ? byNumber(a, b) : sign * collator.compare(a, b)));
  table.tBodies[0].replaceChildren(...keyed.map(([, row]) => row));
}

function makeSortable(name, tables) {
  for (const heading of tables.flatMap(headingsOf)) {
    const title = heading.textContent;
    if (!title || heading.querySelector("a")) continue;
    const button = make("button", { textContent: title });
    button.addEventListener("click", () => {
      const now = heading.getAttribute("aria-sort");
      const descends = now ? now === "ascending" : heading.classList.contains("number") && title !== "Rank";
      const order = (descends ? "-" : "") + title;
      choose(`${name}.sort`, order);
      for (const table of tables) sort(table, order);
    });
    heading.replaceChildren(button);
  }
  for (const table of tables) sort(table, chosen(`${name}.sort`));
}

// A label that had no room is shown once the filter has made some.
function uncrowd(chart) {
  const marks = all("g:not(.filtered)", chart);
  const boxOf = (mark) => mark.querySelector("text").getBoundingClientRect();
  const taken = marks.filter((mark) => !mark.classList.contains("crowded")).map(boxOf);
  const isFiltered = chart.querySelector(".filtered") !== null;
  for (const mark of marks.filter((it) => it.classList.contains("crowded"))) {
    const a = boxOf(mark);
    const meets = (b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    if (mark.classList.toggle("roomy", isFiltered && !taken.some(meets))) taken.push(a);
  }
}

function makeFilterable(name, tables) {
  const rows = tables.flatMap((table) => [...table.tBodies[0].rows]);
  const hasPager = document.querySelector(".pager") !== null;
  if (rows.length < FILTER_FROM_ROWS && !hasPager) return;
  const texts = new Map(rows.map((row) => [row, [...row.cells].map(said)]));
  const box = kept(searchBox("Filter"), name, filter);
  const count = make("output", { className: "soft" });

  const lists = [];
  for (const heading of all("th[data-facet]", tables[0])) {
    const [title, column] = [heading.textContent, heading.cellIndex];
    const key = `${name}.${title}`;
    const values = new Set([...rows.map((row) => texts.get(row)[column]), chosen(key)].filter(Boolean));
    if (values.size < 2 && !chosen(key)) continue;
    const list = make("select", { ariaLabel: title });
    list.append(new Option(`${title}: any`, ""), ...[...values].sort(collator.compare).map((it) => new Option(it, it)));
    lists.push([kept(list, key, filter), column]);
  }

  function filter() {
    const words = wordsOf(box.value);
    for (const [row, cells] of texts) {
      const text = cells.join(" ").toLowerCase();
      const fits = lists.every(([list, column]) => !list.value || list.value === cells[column]);
      row.hidden = !fits || !words.every((word) => text.includes(word));
    }
    const shown = rows.filter((row) => !row.hidden).length;
    count.value = shown < rows.length ? `${shown} of ${rows.length}${hasPager ? " in this part" : ""}` : "";
    for (const mark of all("[data-row]")) {
      mark.classList.toggle("filtered", document.getElementById(mark.dataset.row)?.hidden === true);
    }
    all(".scatter svg").forEach(uncrowd);
  }

  const controls = make("div", { className: "controls" });
  controls.append(box, ...lists.map(([list]) => list), count);
  tables[0].parentElement.before(controls);
  if (location.search) filter();
}

function makeSearchable(list) {
  const steps = all(".step", list);
  const openAll = list.querySelector("#open-all");
  const [box, count] = [kept(searchBox("Search the steps"), "steps", search), make("output", { className: "soft" })];
  let texts;

  function search() {
    const wanted = box.value.trim().toLowerCase();
    texts ??= steps.map((step) => step.textContent.toLowerCase());
    steps.forEach((step, at) => {
      step.hidden = !texts[at].includes(wanted);
      step.open = openAll.checked || (wanted.length > 2 && !step.hidden);
    });
    const found = steps.filter((step) => !step.hidden);
    count.value = wanted ? `${found.length} of ${steps.length}` : "";
    highlight(wanted.length > 2 ? found : [], wanted);
  }

  function openTarget() {
    const step = document.getElementById(location.hash.slice(1))?.closest(".step");
    if (!step) return;
    Object.assign(step, { open: true, hidden: false });
    step.scrollIntoView();
  }

  list.classList.add("scripted");
  list.querySelector(".controls").prepend(box);
  list.querySelector(".controls").append(count);
  openAll.checked = chosen("open") === "all";
  openAll.addEventListener("change", () => {
    choose("open", openAll.checked ? "all" : "");
    for (const step of steps) step.open = openAll.checked;
  });
  if (location.search) search();
  addEventListener("hashchange", openTarget);
  openTarget();
}

function highlight(elements, wanted) {
  const MOST = 2000;
  const ranges = [];
  for (const element of elements) {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    while (ranges.length < MOST && walker.nextNode()) {
      const node = walker.currentNode;
      const text = node.data.toLowerCase();
      for (let at = text.indexOf(wanted); at >= 0 && ranges.length < MOST; at = text.indexOf(wanted, at + 1)) {
        const [startOffset, endOffset] = [at, at + wanted.length];
        ranges.push(new StaticRange({ startContainer: node, startOffset, endContainer: node, endOffset }));
      }
    }
  }
  CSS.highlights?.set("found", new Highlight(...ranges));
}

// The paths are those of `paths.rs`.
const partOf = (list, part) => new URL(`ledger/${list}${part ? `.${part + 1}` : ""}.html`, ROOT);

function addLookUp(place) {
  const [size, perPart, digits] = ["size", "perPart", "digits"].map((name) => Number(place.dataset[name]));
  const [box, button] = [searchBox("A position, or an id"), make("button", { textContent: "Find" })];
  const problem = make("output", { className: "bad" });
  function find() {
    const text = box.value.trim().toLowerCase().replaceAll(",", "");
    if (/^\d{1,11}$/.test(text) && Number(text) < size) {
      location.href = `${partOf("entries", Math.floor(text / perPart))}#entry-${Number(text)}`;
    } else if (/^[0-9a-f]{6,64}$/.test(text)) {
      location.href = `${partOf("ids", parseInt(`0${text.slice(0, digits)}`, 16))}?id=${text}`;
    } else {
      problem.value = `Give a position below ${size}, or at least 6 digits of an id.`;
    }
  }
  button.addEventListener("click", find);
  box.addEventListener("keydown", (event) => event.key === "Enter" && find());
  place.className = "controls";
  place.append(box, button, problem);
}

function findById(table, id) {
  const rows = [...table.tBodies[0].rows];
  for (const row of rows) {
    const start = row.cells[0].textContent;
    row.hidden = !start.startsWith(id) && !id.startsWith(start);
  }
  const found = rows.filter((row) => !row.hidden);
  if (found.length === 1) location.replace(found[0].querySelector("a").href);
  if (found.length === 0) table.before(make("p", { className: "verdict warn", textContent: `No entry has the id ${id}.` }));
}

// Only the browser knows where these pages ended up, or what stands in front of their hub.
function nameOwnAddress() {
  const address = (ROOT.protocol === "file:" ? decodeURIComponent(ROOT.pathname) : ROOT.href).replace(/\/$/, "");
  const quoted = /^[\w:/.-]+$/.test(address) ? address : `'${address.replaceAll("'", "'\\''")}'`;
  const spans = all(".own-address");
  for (const span of spans) span.textContent = quoted;
  if (spans.length) document.querySelector(".unknown-copy")?.remove();
}

const byName = new Map();
for (const table of all("table[data-name]")) {
  byName.set(table.dataset.name, [...(byName.get(table.dataset.name) ?? []), table]);
}
for (const [name, tables] of byName) {
  makeFilterable(name, tables);
  makeSortable(name, tables);
}
for (const link of all(".pager a")) link.search = location.search;
all(".steps").forEach(makeSearchable);
all("#look-up-box").forEach(addLookUp);
if (chosen("id")) all(".ids table").forEach((table) => findById(table, chosen("id")));
nameOwnAddress();
