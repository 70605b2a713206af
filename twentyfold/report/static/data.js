// Load the report's data files. They are scripts, since a page opened from disk may not fetch.
const loaded = new Map();

window.twentyfoldData = (packed) => {
  document.currentScript.packed = packed;
};

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

async function readData(path) {
  const script = h("script", { src: `data/${path}.js` });
  await new Promise((settle) => {
    script.onload = script.onerror = settle;
    document.head.append(script);
  });
  script.remove();
  if (script.packed) return unpack(script.packed);
  loaded.delete(path);
  throw new Error(
    `data/${path}.js did not load. Copy the whole report folder, not only its pages.`,
  );
}

function load(path) {
  if (!loaded.has(path)) loaded.set(path, readData(path));
  return loaded.get(path);
}

async function loadTask(task) {
  const [file, position] = task.place;
  return (await load(`tasks/${file}`))[position];
}

/** One model's trials of a task. */
async function loadTrials(index, task, model) {
  const number = index.models.indexOf(model);
  const [file, position] = (await loadTask(task)).places[number];
  return (await load(`${index.folders[number]}/${file}`))[position];
}

/** What each role cost in a trial, and the notes on that. */
async function loadCost(index, task, model, repeat) {
  const costs = await load(`${index.folders[index.models.indexOf(model)]}-costs/all`);
  return costs[index.tasks.indexOf(task)][repeat] ?? [{}, []];
}

/** JSON text as a value whose numbers keep their digits, or undefined if it is not JSON. */
function parseExactly(text) {
  const exact = (_, value, context) =>
    typeof value === "number" && context ? JSON.rawJSON(context.source) : value;
  try {
    return JSON.parse(text, exact);
  } catch {
    return undefined;
  }
}

function indented(text) {
  const value = parseExactly(text);
  return value === undefined ? text : JSON.stringify(value, null, 2);
}
