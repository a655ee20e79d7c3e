// The page's controls, and its calls to the server.
import { views } from "./views.js";

const TYPING_PAUSE_MS = 200;
const MASK = "[MASK]";
const NO_TEXT =
  "This model takes no text, so there is nothing to type. Send it tensors with :predict. " +
  "If it is meant for text, “thaw predict” tells what it lacks.";

const single = (text) => [{ text }];
const pair = (text, second) => [second ? { text, text_pair: second } : { text }];
const optionalPair = { second: "Second text", offer: "Add a second text", rows: pair };

// What each task asks of the user. A `second` text is needed unless there is an `offer` of it.
const FORMS = {
  classify: { purpose: "Scores each label", ...optionalPair },
  regress: { purpose: "Gives a number", ...optionalPair },
  tag: { purpose: "Finds entities", rows: single },
  fill: { purpose: `Suggests words for each ${MASK}`, rows: single },
  answer: {
    purpose: "Finds the answer in the context",
    first: "Question",
    second: "Context",
    rows: (question, context) => [{ question, context }],
  },
  embed: {
    purpose: "Gives a vector",
    second: "Text to compare",
    offer: "Compare with another text",
    rows: (text, second) => (second ? [{ text }, { text: second }] : [{ text }]),
  },
};

const byId = (id) => document.getElementById(id);

let models = [];
let key = "";
let secondAdded = false;
let shownReply = null;
let current = new AbortController(); // Of the one call whose outcome may still be shown.

const chosenModel = () => models[byId("model").selectedIndex];
const chosenForm = () => FORMS[chosenModel()?.task];

class Refusal extends Error {
  constructor(status, body) {
    super(body?.error?.message ?? body?.error ?? `The server answered with status ${status}.`);
    this.status = status;
  }
}

async function call(path, body, signal) {
  const headers = body ? { "Content-Type": "application/json" } : {};
  // A header is bytes, one for each character.
  const keyBytes = String.fromCharCode(...new TextEncoder().encode(key));
  if (key) headers.Authorization = `Bearer ${keyBytes}`;
  const options = { method: body ? "POST" : "GET", body: JSON.stringify(body), headers, signal };
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  const reply = await response.json().catch(() => null);
  if (!response.ok || !reply) throw new Refusal(response.status, reply);
  return reply;
}

// Outdates the call in hand, and gives the signal of the next.
function supersede() {
  current.abort();
  current = new AbortController();
  return current.signal;
}

// Hands the reply to `show`, or shows the failure; but neither if the call has been outdated.
async function ask(path, body, show) {
  const signal = supersede();
  try {
    const reply = await call(path, body, signal);
    if (!signal.aborted) show(reply);
  } catch (error) {
    if (!signal.aborted) showFailure(error);
  }
}

function showStatus(text) {
  byId("status").textContent = text;
  byId("problem").hidden = byId("result").hidden = true;
  byId("result").setAttribute("aria-busy", "false");
}

function showProblem(text, mayPass = true) {
  showStatus("");
  byId("retry").hidden = !mayPass;
  byId("problem").hidden = false;
  byId("problem-text").textContent = text;
}

function showFailure(error) {
  if (error.status !== 401) return showProblem(error.message, error.status !== 400);
  if (key) showProblem("The server did not accept that key.", false);
  else showStatus("");
  byId("key-form").hidden = false;
  byId("key").select();
}

function showJson() {
  byId("json").textContent = byId("raw").open ? JSON.stringify(shownReply, null, 2) : "";
}

function describeCut({ index, tokens_read, tokens_cut }, rows) {
  const name = rows.length === 1 ? "The text" : ["The first text", "The second text"][index];
  const tokens = tokens_read + tokens_cut;
  return `${name} was cut: the model read ${tokens_read} of its ${tokens} tokens.`;
}

function showResult(reply, rows) {
  const { version, task } = chosenModel();
  if (reply.version !== version) return loadModels(); // A new version may have another task.
  const { summary, parts } = views[task](reply.results, rows);
  showStatus(summary);
  byId("view").replaceChildren(...parts);
  byId("cut").textContent = reply.cut.map((cut) => describeCut(cut, rows)).join(" ");
  byId("cut").hidden = reply.cut.length === 0;
  byId("result").hidden = false;
  shownReply = reply;
  showJson();
}

function analyze() {
  supersede();
  const form = chosenForm();
  if (!form) return showStatus(NO_TEXT);
  const first = byId("first").value;
  const second = byId("second-field").hidden ? "" : byId("second").value;
  const needsBoth = form.second && !form.offer;
  if (!first.trim() || (needsBoth && !second.trim())) {
    return showStatus(`The result appears as you type${needsBoth ? " in both fields" : ""}.`);
  }
  const rows = form.rows(first, second.trim() && second);
  const path = `v1/models/${encodeURIComponent(chosenModel().id)}:analyze`;
  ask(path, { rows }, (reply) => showResult(reply, rows));
}

function analyzeAfterPause() {
  const signal = supersede();
  byId("result").setAttribute("aria-busy", "true");
  setTimeout(() => signal.aborted || analyze(), TYPING_PAUSE_MS);
}

function showForm() {
  const form = chosenForm();
  byId("texts").hidden = !form;
  if (!form) return;
  const offered = Boolean(form.offer) && !secondAdded;
  byId("purpose").textContent = form.purpose;
  byId("first-label").textContent = form.first ?? "Text";
  byId("second-label").textContent = form.offer ? `${form.second} (optional)` : form.second;
  byId("second-field").hidden = !form.second || offered;
  byId("add-second").textContent = form.offer;
  byId("add-second").hidden = !offered;
  byId("add-mask").hidden = form !== FORMS.fill;
}

function chooseModel() {
  secondAdded = false;
  showStatus("");
  showForm();
  analyze();
}

function showModels({ data }) {
  const before = chosenModel()?.id;
  models = data;
  const preferred = models.find((m) => m.id === before) ?? models.find((m) => FORMS[m.task]);
  const options = models.map((m) => new Option(m.id, m.id, false, m === preferred));
  byId("model").replaceChildren(...options);
  byId("picker").hidden = models.length === 0;
  byId("key-form").hidden = true;
  showForm();
  if (models.length === 0) return showProblem("The server has no model that is ready.");
  if (!document.activeElement.matches("textarea, select")) byId("first").focus();
  analyze();
}

function loadModels() {
  ask("v1/models", undefined, showModels);
}

byId("model").addEventListener("change", chooseModel);
byId("texts").addEventListener("input", analyzeAfterPause);
byId("retry").addEventListener("click", loadModels);
byId("raw").addEventListener("toggle", showJson);

byId("key-form").addEventListener("submit", (event) => {
  event.preventDefault();
  key = byId("key").value.trim();
  loadModels();
});

byId("add-second").addEventListener("click", () => {
  secondAdded = true;
  showForm();
  byId("second").focus();
  analyze();
});

byId("add-mask").addEventListener("click", () => {
  const field = byId("first");
  field.setRangeText(MASK, field.selectionStart, field.selectionEnd, "end");
  field.focus();
  analyze();
});

loadModels();
