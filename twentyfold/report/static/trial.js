// A trial: what the agent said beside what the database holds, then everything else.
const SPEAKERS = { user: "User", assistant: "Agent", direct: "Shown by a tool", system: "System" };
const FOOLED = [
  "a clean ending",
  "a clean ending and a write",
  "a clean ending, a write and no error in the last tool result",
];
const PREVIEW_CHARS = 200;

function stateCard(trial, mark) {
  const parts = [];
  if (trial.error)
    parts.push(h("p.note", "The trial has no verdict, so its records were not compared."));
  else if (trial.effects.length) parts.push(effectList(trial.effects));
  else if (!trial.changes) parts.push(h("p.note", "The records of this trial were not kept."));
  else if (mark === "P") parts.push(notice("good", "OK", "The records are as required."));
  else parts.push(h("p.note", "No difference in the records was reported."));
  if (trial.reason) parts.push(notice("bad", "Check", trial.reason));
  if (trial.changes?.length === 0) parts.push(h("p.note", "The trial changed nothing."));
  else if (trial.changes) {
    const value = (text) => (text === null ? h("i", "absent") : h("code", text));
    const rows = trial.changes.map(([place, before, after]) => [
      h("code", place),
      value(before),
      value(after),
    ]);
    const title = `${trial.moreChanges ? "The first" : "All"} changes since the start (${rows.length})`;
    parts.push(fold(".changes", title, () => table(["Where", "Before", "After"], rows)));
  }
  return h("div.card.padded.state", h("h2", "What the database holds"), parts);
}

function replyCard(pack, trial) {
  const reply = pack.texts[trial.reply];
  const missing = trial.messages
    ? "The agent said nothing to the user."
    : "The conversation was not kept.";
  const fooled = FOOLED[trial.fooled?.length - 1];
  return h(
    "div.card.padded.reply",
    h("h2", "What the agent said"),
    reply ? h("blockquote.said", reply) : h("p.note", missing),
    trial.end &&
      h(
        "p.note",
        `The trial ended: ${trial.end}.`,
        fooled && ` A grader that asks only for ${fooled} would have passed it.`,
      ),
  );
}

function callFold(pack, [name, text], result, parts) {
  const given = [...argumentsOf(pack.texts[text])]
    .map(([key, value]) => `${key}: ${value}`)
    .join(", ");
  const summary = [
    h("code", h("b", name)),
    result?.error && h("span.tag.bad", "error"),
    !result && h("span.tag.plain", "no result"),
    parts && h("span.tag", "parts from a passing trial"),
    h("code.preview", given.slice(0, PREVIEW_CHARS)),
  ];
  return fold(".tool", summary, () => [
    h("small", "Arguments"),
    h("pre", indented(pack.texts[text])),
    result && [
      h("small", result.error ? "Error" : "Result"),
      h("pre", indented(pack.texts[result.text])),
    ],
  ]);
}

function conversation(pack, { messages }, partsAt) {
  const turn = (role, ...parts) =>
    h(`li.${role}`, h("span.speaker", SPEAKERS[role]), h("div", parts));
  const briefing = () => [
    pack.system.map((text) => h("pre", text)),
    pack.tools.length > 0 && h("p.note", `Tools: ${pack.tools.join(", ")}.`),
  ];
  const turns = pack.system.length
    ? [turn("system", fold(".tool", "Instructions and tools", briefing))]
    : [];
  const answered = new Set();
  let callNumber = 0;
  messages.forEach((message, position) => {
    if (answered.has(message)) return;
    const text = pack.texts[message.text];
    const results = [];
    for (let next = position + 1; messages[next]?.role === "tool"; next++)
      results.push(messages[next]);
    const calls = (message.calls ?? []).map((call, number) => {
      answered.add(results[number]);
      return callFold(pack, call, results[number], callNumber++ === partsAt);
    });
    const role = message.role === "tool" ? "system" : message.role;
    const said =
      role === "system" && text
        ? fold(".tool", message.role === "tool" ? "A tool result" : "Instructions", () =>
            h("pre", text),
          )
        : text
          ? h("p.said", text)
          : !calls.length && h("i", "An empty message.");
    if (role === "assistant" && turns.at(-1)?.className === role)
      turns.at(-1).lastChild.append(h("div", said, calls));
    else turns.push(turn(role, said, calls));
  });
  const list = h("ol.card.conversation", turns);
  const unfold = ({ target }) => {
    const open = target.textContent === "Unfold all";
    for (const details of list.querySelectorAll("details")) details.open = open;
    target.textContent = open ? "Fold all" : "Unfold all";
  };
  const button = h("button.button", { type: "button", click: unfold }, "Unfold all");
  return h("section", h("div.spread", h("h2", "Conversation"), button), list);
}

function rubricsView(rubrics) {
  const answer = (given) =>
    given === null
      ? h("span.tag.plain", "not judged")
      : given
        ? h("span.tag.good", "yes")
        : h("span.tag.bad", "no");
  const rows = rubrics.map(([question, given]) => [h("dt", answer(given)), h("dd", question)]);
  return section("Rubrics", h("div.card.padded", h("dl.facts", rows)));
}

function spendingView({ spending, notes }) {
  const heads = [
    "Role",
    "Requests",
    "Uncached input",
    "Cache read",
    "Cache write",
    "Output",
    "Reasoning",
    "Cost",
  ];
  return section(
    "Tokens and cost",
    spending.length
      ? h("div.card.scroll", { tabindex: 0 }, table(heads, spending, 1))
      : h("p.note", "No model request was recorded."),
    notes.map((text) => h("p.note", text)),
  );
}

async function trialView(index, task, model, repeat) {
  const marks = task.marks[index.models.indexOf(model)];
  const mark = marks[repeat];
  if (!mark || mark === "_") throw new Error(`${model} has no such trial of ${task.id}.`);
  const pack = await loadTrials(index, task, model);
  const trial = pack.trials[repeat];
  const parting = isFailure(mark) ? await findParting(index, task, model, repeat) : null;
  const { title, signature, definition } = index.marks[mark];
  const tone = mark === "P" ? ".good" : isFailure(mark) ? ".bad" : "";
  return [
    crumbs(
      ["Tasks", link({ model })],
      [task.id, link({ task: task.id })],
      [model, link({ task: task.id, model })],
    ),
    h(
      "div.spread",
      h(
        "h1",
        `Trial ${repeat + 1} of ${marks.length} `,
        h(
          `span.tag${tone}`,
          { "data-tip": definition },
          signature ? `Failed: ${title.toLowerCase()}` : title,
        ),
      ),
      strip(index, task, model, { current: repeat }),
    ),
    h(
      "section",
      trial.error && notice("warning", "Not graded", trial.error),
      (trial.rules ?? []).map((rule) => notice("bad", "Rule failed", rule)),
      h("div.pair", replyCard(pack, trial), stateCard(trial, mark)),
    ),
    trial.messages && conversation(pack, trial, parting?.at),
    parting &&
      section(
        "Where the calls part",
        h("div.card.padded", partingView(task, model, repeat, parting)),
      ),
    trial.rubrics?.length > 0 && rubricsView(trial.rubrics),
    spendingView(trial),
  ];
}
