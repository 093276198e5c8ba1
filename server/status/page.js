// Everything from the server goes into text nodes and attributes, and nothing is parsed as HTML.
"use strict";

const QUICK_MS = 1000, SLOW_MS = 5000, PATIENCE_MS = 20000;
const HUES = [215, 160, 275, 30, 335, 190, 85];

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function titled(node, title) {
  node.title = title;
  return node;
}

function tinted(node, cluster) {
  node.classList.add("tinted");
  node.style.setProperty("--hue", HUES[cluster % HUES.length]);
  return node;
}

function scaled(value, base, units) {
  let unit = 0;
  for (; value >= base && unit < units.length - 1; unit++) value /= base;
  return value.toFixed(unit > 0 && value < 100 ? 1 : 0) + units[unit];
}

const count = (value) => (value === null ? "" : value.toLocaleString("en"));
const bytes = (value) => scaled(value, 1000, [" B", " kB", " MB", " GB", " TB"]);
const duration = (us) => (us === null ? "" : scaled(us, 1000, [" µs", " ms", " s"]));
const clock = (ms) => new Date(ms).toLocaleTimeString("en-GB");
const sum = (rows, field) => rows.reduce((total, row) => total + row[field], 0);
const most = (rows, field) => rows.reduce((top, row) => Math.max(top, row[field]), 0);
const pill = (tone, text) => element("span", `pill ${tone}`, text);
const note = (tone, text) => element("p", `card note ${tone}`, text);

function groups(rows, field) {
  const found = new Map();
  for (const row of rows) {
    if (!found.has(row[field])) found.set(row[field], []);
    found.get(row[field]).push(row);
  }
  return found;
}

// A column is [heading, class, what a row shows there].
function table(rows, nothing, columns) {
  if (rows.length === 0) return note("quiet", nothing);
  const head = element("tr", "", ...columns.map(([name, kind]) => element("th", kind, name)));
  const body = rows.map((row) =>
    element("tr", "", ...columns.map(([, kind, show]) => element("td", kind, show(row) ?? ""))));
  return element("div", "card",
    element("table", "", element("thead", "", head), element("tbody", "", ...body)));
}

function bar(value, top, cluster, title) {
  const made = titled(tinted(element("div", "bar"), cluster), title);
  made.style.height = `${top > 0 ? (100 * value) / top : 0}%`;
  return made;
}

function tile(module, furthest) {
  const isDown = module.state === "down";
  const lag = furthest - module.applied_index;
  const name = element("a", "", module.module);
  if (module.status_port !== null) {
    const host = module.host.includes(":") ? `[${module.host}]` : module.host;
    name.href = `${location.protocol}//${host}:${module.status_port}/`;
  }
  const tone = isDown ? "bad" : module.state === "up" ? "good" : "warn";
  return element("div", `tile ${isDown ? "down" : module.role}`,
    element("div", "line", name, pill(tone, module.state.replace("_", " "))),
    element("div", "line", element("span", "", isDown ? "no answer" : module.role),
      element("span", "quiet", isDown ? "" : `lag ${count(lag)}`)),
    element("div", "line quiet", `${module.host}:${module.port}`));
}

const isCoordinator = (module) => module.state !== "down" && module.role === "coordinator";

function drawModules(modules) {
  const cards = [...groups(modules, "cluster")].map(([cluster, members]) => {
    const furthest = most(members, "applied_index");
    const summary = members.some(isCoordinator)
      ? element("span", "quiet", `epoch ${most(members, "epoch")} · log index ${count(furthest)}`)
      : pill("bad", "no coordinator");
    return tinted(element("div", "card cluster",
      element("div", "line", element("h3", "", `Cluster ${cluster}`), summary),
      element("div", "tiles", ...members.map((module) => tile(module, furthest)))), cluster);
  });
  return element("div", "clusters", ...cards);
}

function workBars(shares, modules) {
  if (sum(shares, "rows_scanned") === 0) return "";
  const top = most(shares, "rows_scanned");
  return element("div", "bars small", ...modules.map(({ module, cluster }) => {
    const share = shares.find((each) => each.module === module)
      ?? { rows_scanned: 0, units: 0, units_stolen: 0, busy_us: 0 };
    const made = bar(share.rows_scanned, top, cluster,
      `${module}: ${count(share.rows_scanned)} rows in ${count(share.units)} units, ` +
      `${count(share.units_stolen)} stolen, busy for ${duration(share.busy_us)}`);
    const stolen = element("div", "stolen");
    stolen.style.height = `${(100 * share.units_stolen) / Math.max(share.units, 1)}%`;
    made.append(stolen);
    return made;
  }));
}

function queryState({ state, sqlstate }) {
  if (state === "failed") return pill("bad", `failed ${sqlstate}`);
  return pill(state === "running" ? "busy" : "quiet", state);
}

function drawQueries(queries, data) {
  const work = groups(data.work.rows ?? [], "query_id");
  const sharesOf = (query) => work.get(query.query_id) ?? [];
  return table(queries, "No query has run yet.", [
    ["State", "", queryState],
    ["Started", "quiet", (query) => clock(query.started_ms)],
    ["Time", "number", (query) => duration(query.duration_us)],
    ["Client", "quiet", (query) => titled(element("span", "", `${query.user_name}@${query.module}`),
      `${query.application_name} (pid ${query.pid})`)],
    ["SQL", "wide", (query) => titled(element("code", "", query.query), query.query)],
    ["Rows", "number", (query) => count(query.row_count)],
    ["Scanned", "number", (query) => count(sum(sharesOf(query), "rows_scanned") || null)],
    ["Work", "", (query) => workBars(sharesOf(query), data.modules.rows ?? [])],
  ]);
}

// A replicated table has further copies of each fragment, which have no home.
function drawFragments(rows) {
  const named = rows.filter((row) => row.home_module !== null).map((row) => ({
    ...row, name: (row.schema_name === "public" ? "" : `${row.schema_name}.`) + row.table_name }));
  const tables = [...groups(named, "name")]
    .map(([name, fragments]) => ({ name, fragments, rows: sum(fragments, "row_count") }))
    .sort((a, b) => b.rows - a.rows);
  const skew = ({ fragments, rows: total }) => {
    const ratio = (most(fragments, "row_count") * fragments.length) / total;
    return total === 0 ? "" : titled(element("span", ratio >= 2 && total > 1e5 ? "warn" : "",
      `${ratio.toFixed(1)}×`), "The largest fragment against the mean");
  };
  const bars = ({ fragments }) => {
    const top = most(fragments, "row_count");
    return element("div", "bars", ...fragments.map((each) => bar(each.row_count, top, each.cluster,
      `Fragment ${each.fragment}, at home on ${each.home_module}: ` +
      `${count(each.row_count)} rows, ${bytes(each.bytes)}`)));
  };
  return table(tables, "There are no tables.", [
    ["Table", "", ({ name }) => titled(element("span", "name", name), name)],
    ["Rows", "number", (each) => count(each.rows)],
    ["Size", "number", (each) => bytes(sum(each.fragments, "bytes"))],
    ["Skew", "number", skew],
    ["Fragments", "wide", bars],
  ]);
}

const drawElections = (rows) => table(rows, "No module remembers an election.", [
  ["Started", "quiet", (row) => clock(row.started_ms)],
  ["Cluster", "number", (row) => row.cluster],
  ["Epoch", "number", (row) => row.epoch],
  ["Winner", "", (row) => row.winner],
  ["Algorithm", "quiet", (row) => row.algorithm],
  ["Messages", "number", (row) => count(row.messages)],
  ["Time", "number", (row) => duration(row.duration_us)],
]);

const drawCheckpoints = (rows) => table(rows, "No checkpoint has been taken.", [
  ["Taken", "quiet", (row) => clock(row.started_ms)],
  ["Initiator", "", (row) => row.initiator],
  ["Cause", "quiet", (row) => (row.scheduled ? "schedule" : "request")],
  ["Modules", "number", (row) => row.participants],
  ["Attempts", "number", (row) => row.attempts],
  ["Time", "number", (row) => duration(row.duration_us)],
]);

const DRAWERS = {
  modules: drawModules, queries: drawQueries, fragments: drawFragments,
  elections: drawElections, checkpoints: drawCheckpoints,
};

// What has not changed stays, with its tooltip and its selection.
function draw(data) {
  for (const [name, drawer] of Object.entries(DRAWERS).filter(([each]) => each in data)) {
    const body = document.querySelector(`#${name} .body`);
    const drawn = data[name].rows ? drawer(data[name].rows, data) : note("bad", data[name].error);
    if (!drawn.isEqualNode(body.firstChild)) body.replaceChildren(drawn);
  }
}

function announce(tone, text) {
  const verdict = document.getElementById("verdict");
  verdict.className = `pill ${tone}`;
  verdict.textContent = text;
}

function judge({ module, modules: { rows, error } }) {
  document.title = `Omega · ${module}`;
  document.getElementById("source").textContent = `as ${module} saw it at ${clock(Date.now())}`;
  if (!rows) return announce("bad", error);
  const up = rows.filter((each) => each.state === "up").length;
  const isLed = [...groups(rows, "cluster").values()].every((each) => each.some(isCoordinator));
  return announce(!isLed ? "bad" : up < rows.length ? "warn" : "good",
    `${up} of ${rows.length} modules up`);
}

async function load(name) {
  // A relative address would bring along a password from the page's own, which fetch refuses.
  const response = await fetch(new URL(name, location.origin + location.pathname),
    { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

async function follow(name, pauseMs, show, fail) {
  for (;;) {
    if (!document.hidden) await load(name).then(show, fail);
    await new Promise((resume) => setTimeout(resume, pauseMs));
  }
}

const main = document.querySelector("main");
follow("status.json", QUICK_MS, (data) => {
  main.classList.remove("stale");
  judge(data);
  draw(data);
}, (error) => {
  main.classList.add("stale");
  announce("bad", error.name === "Error" ? error.message : "This module does not answer");
});
follow("details.json", SLOW_MS, draw, (error) => draw({ fragments: { error: error.message } }));
