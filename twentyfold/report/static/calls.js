// Find where a failing trial's calls first part from those of the passing trial most like it.
const PROSE = /^"(\S+\s+){3}/;

function sortedKeys(_, value) {
  if (value?.constructor !== Object) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** A call's arguments as a map from name to JSON text. */
function argumentsOf(text) {
  const value = parseExactly(text.trim() || "{}");
  if (value?.constructor !== Object) return new Map([["(not a JSON object)", text]]);
  return new Map(Object.entries(value).map(([name, v]) => [name, JSON.stringify(v, sortedKeys)]));
}

/** The agent's calls, numbered as in the conversation, where the user's own calls count too. */
function callsOf(pack, repeat) {
  return flattened(pack.trials[repeat])
    .flatMap(({ role, calls }) => (calls ?? []).map((call) => [role, ...call]))
    .flatMap(([role, name, text], number) =>
      role === "user" ? [] : { name, number, values: argumentsOf(pack.texts[text]) },
    );
}

// Two runs never word a note or a search alike, so wording counts only when nothing else differs.
function differingArguments(a, b, wording) {
  return [...new Set([...a.values.keys(), ...b.values.keys()])].filter((name) => {
    const [ours, theirs] = [a.values.get(name), b.values.get(name)];
    return ours !== theirs && (wording || !PROSE.test(ours ?? "") || !PROSE.test(theirs ?? ""));
  });
}

/** The position of the first call that differs, or -1. */
function partingOf(failing, passing, wording) {
  for (let at = 0; at < Math.max(failing.length, passing.length); at++) {
    const [a, b] = [failing[at], passing[at]];
    if (!a || !b || a.name !== b.name || differingArguments(a, b, wording).length) return at;
  }
  return -1;
}

/** Against the model's own passing trials, or else those of the best model that has any. */
async function findParting(index, task, model, repeat) {
  const failing = await loadTrials(index, task, model);
  if (!failing.trials[repeat].messages) return null;
  const calls = callsOf(failing, repeat);
  for (const other of new Set([model, ...index.models])) {
    const marks = [...task.marks[index.models.indexOf(other)]];
    if (!marks.includes("P")) continue;
    const pack = await loadTrials(index, task, other);
    const found = marks.flatMap((mark, number) => {
      if (mark !== "P" || !pack.trials[number].messages) return [];
      const passing = callsOf(pack, number);
      const wording = partingOf(calls, passing, false) < 0;
      const at = partingOf(calls, passing, wording);
      const likeness = at < 0 ? 2 * calls.length + 2 : at + wording * (calls.length + 1);
      return [{ model: other, repeat: number, calls, passing, at, wording, likeness }];
    });
    if (found.length)
      return found.reduce((best, next) => (next.likeness > best.likeness ? next : best));
  }
  return null;
}

function partingSide(title, href, calls, { at, wording }, others) {
  const [call, other] = [calls[at], others[at]];
  const differing =
    call && call.name === other?.name ? differingArguments(call, other, wording) : [];
  const argument = (name) =>
    h(
      "code.column",
      h("small", `${name} `),
      h(differing.includes(name) ? "mark" : "span", call.values.get(name) ?? "(not given)"),
    );
  const later = calls.slice(at + 1).map(({ name }) => name);
  return h(
    "div",
    h("p", h("a", { href }, title)),
    call
      ? h(
          "div.call",
          h("code", h("b", call.name)),
          [...new Set([...call.values.keys(), ...differing])].map(argument),
        )
      : h("div.call", h("i", at ? "No further call." : "No call at all.")),
    later.length > 0 && h("p.note", `Then ${later.join(", ")}.`),
  );
}

function partingView(task, model, repeat, parting) {
  if (!parting) return h("p.note", "There is no passing trial's conversation to compare with.");
  const { calls, passing, at } = parting;
  const passed = link({ task: task.id, model: parting.model, repeat: parting.repeat });
  const title = `${parting.model}, trial ${parting.repeat + 1}`;
  if (at < 0) {
    return h(
      "p.note",
      "It made exactly the calls of ",
      h("a", { href: passed }, title),
      ", which passed.",
    );
  }
  const shared = calls
    .slice(0, at)
    .map(({ name }) => name)
    .join(", ");
  const where = calls[at] ? `at call ${calls[at].number + 1}` : "where this trial's calls end";
  const failed = link({ task: task.id, model, repeat });
  return [
    h("p.note", `They part ${where}`, at ? `, after ${shared}.` : "."),
    h(
      "div.pair.parting",
      partingSide(`Passed: ${title}`, passed, passing, parting, calls),
      partingSide(`Failed: ${model}, trial ${repeat + 1}`, failed, calls, parting, passing),
    ),
  ];
}
