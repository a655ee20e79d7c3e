// From a model's results to elements. Texts and labels only ever become text nodes.

const MOST_BARS = 12;
const MOST_TOKEN_VECTORS = 32;
const HUES = [205, 30, 145, 285, 350, 55, 180, 245];

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children) made.append(child);
  return made;
}

// Keeps a text's direction from reordering its neighbours.
const isolated = (text, className = "") => element("bdi", className, text);
const headline = (text) => element("p", "headline", isolated(text));
const hint = (text) => element("p", "hint", text);
const counted = (count, one, many) => `${count} ${count === 1 ? one : many}`;
const rounded = (number) => String(Number(number.toPrecision(5)));

// Each label keeps the hue that it first got, so colours stay put while the user types.
const hues = new Map();

function tinted(made, label) {
  if (!hues.has(label)) hues.set(label, HUES[hues.size % HUES.length]);
  made.style.setProperty("--hue", hues.get(label));
  return made;
}

function bar(score, ...name) {
  const fill = element("div", "fill");
  fill.style.width = `${100 * Math.min(Math.max(score, 0), 1)}%`;
  return element(
    "li",
    "",
    element("span", "name", ...name),
    element("div", "track", fill),
    element("span", "score", score.toFixed(3)),
  );
}

// A long list shows its start, and a button for the rest.
function bars(items, toBar) {
  const list = element("ol", "bars", ...items.slice(0, MOST_BARS).map(toBar));
  if (items.length <= MOST_BARS) return list;
  const more = element("button", "quiet", `Show all ${items.length}`);
  more.addEventListener("click", () => {
    for (const item of items.slice(MOST_BARS)) list.append(toBar(item));
    list.tabIndex = -1;
    list.focus({ preventScroll: true });
    more.remove();
  });
  return element("div", "", list, more);
}

// The text with its spans marked. Offsets count code points, where a string's indexes would not.
// Pieces of one character can share it, so a span may start before the last one ends.
function passage(text, spans) {
  const points = Array.from(text);
  const made = element("p", "passage");
  made.dir = "auto";
  let at = 0;
  for (const { start, end, label } of spans) {
    const from = Math.max(at, start);
    const mark = element("mark", "", points.slice(from, end).join(""));
    if (label !== undefined) mark.append(isolated(label, "tag"));
    made.append(points.slice(at, from).join(""), tinted(mark, label));
    at = Math.max(at, end);
  }
  made.append(points.slice(at).join(""));
  return made;
}

function svgElement(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

// A column for each number: up if it is positive, down if it is negative.
function vectorFigure(vector, caption) {
  const largest = vector.reduce((most, x) => Math.max(most, Math.abs(x)), 0) || 1;
  const columns = vector.map((x, i) => `M${i + 0.1} 0v${(-x / largest).toFixed(3)}h.8V0z`);
  const chart = svgElement("svg", {
    viewBox: `0 -1 ${vector.length} 2`,
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": `A vector that starts ${vector.slice(0, 3).map(rounded).join(", ")}`,
  });
  chart.append(svgElement("path", { d: columns.join("") }));
  return element("figure", "", element("figcaption", "hint", isolated(caption)), chart);
}

const dot = (a, b) => a.reduce((sum, x, i) => sum + x * b[i], 0);
const norm = (vector) => Math.sqrt(dot(vector, vector));

function classify([{ label, scores }]) {
  // An object lists keys that are numbers first, whatever their order in the JSON.
  const ranked = Object.entries(scores).sort((a, b) => b[1] - a[1]);
  return {
    summary: `Best label: ${label}`,
    parts: [headline(label), bars(ranked, ([name, score]) => bar(score, isolated(name)))],
  };
}

function regress([{ value }]) {
  return { summary: `Value: ${rounded(value)}`, parts: [headline(rounded(value))] };
}

function entityBar({ text, label, score }) {
  const made = bar(score, isolated(text), " ", isolated(label, "tag"));
  made.className = "typed";
  return tinted(made, label);
}

function tag([{ entities }], [row]) {
  const parts = [passage(row.text, entities)];
  if (entities.length > 0) parts.push(bars(entities, entityBar));
  return { summary: counted(entities.length, "entity", "entities"), parts };
}

function answer([found], [row]) {
  if (found.answer === "") return { summary: "No answer", parts: [passage(row.context, [])] };
  const score = element("ol", "bars", bar(found.score, "Score"));
  return {
    summary: `Answer: ${found.answer}`,
    parts: [headline(found.answer), passage(row.context, [found]), score],
  };
}

function fill([result]) {
  const masks = result.masks ?? [result];
  const parts = masks.flatMap(({ candidates }, i) => [
    element("h2", "", masks.length > 1 ? `Mask ${i + 1}` : "Candidates"),
    bars(candidates, ({ token, score }) => bar(score, isolated(token))),
  ]);
  const best = masks.map(({ candidates }) => candidates[0].token);
  return { summary: `Most likely: ${best.join(", ")}`, parts };
}

function embedTokens(results) {
  const all = results.flatMap((r) => r.tokens.map((token, i) => [r.embeddings[i], token]));
  const parts = all.slice(0, MOST_TOKEN_VECTORS).map((one) => vectorFigure(...one));
  if (all.length > parts.length) parts.push(hint("The rest are in the JSON."));
  return { summary: `${all.length} vectors of ${all[0][0].length} numbers`, parts };
}

function embed(results) {
  if (results[0].embeddings) return embedTokens(results);
  const [a, b] = results.map((result) => result.embedding);
  const figure = (v, name) => vectorFigure(v, `${name}, of norm ${norm(v).toFixed(3)}`);
  if (!b) return { summary: `A vector of ${a.length} numbers`, parts: [figure(a, "The vector")] };
  const cosine = (dot(a, b) / (norm(a) * norm(b) || 1)).toFixed(3);
  return {
    summary: `Cosine similarity: ${cosine}`,
    parts: [headline(cosine), figure(a, "The first text's vector"), figure(b, "The second's")],
  };
}

// By task. Each takes the results and the rows they are for, and gives a one-line `summary` and the
// `parts` to show.
export const views = { classify, regress, tag, answer, fill, embed };
