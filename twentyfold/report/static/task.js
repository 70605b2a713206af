// A task: every model's trials, and the failed ones grouped by identical effects.
const OPEN_GROUPS = 3;
const LISTED_GROUPS = 12;

const attempts = (index, task, model) =>
  task.marks[index.models.indexOf(model)].replaceAll("_", "").length;

/** The groups of one model, or of all, commonest first. */
function groupsOf(detail, model) {
  if (!model) return detail.groups;
  return detail.groups
    .map((group) => ({ ...group, trials: group.trials.filter(([name]) => name === model) }))
    .filter((group) => group.trials.length)
    .sort((a, b) => b.trials[0][1].length - a.trials[0][1].length);
}

function commonestFailure(index, task, detail, model) {
  const [group] = groupsOf(detail, model);
  return (
    group && `${group.trials[0][1].length} of ${attempts(index, task, model)}: ${group.summary}`
  );
}

async function stepsOf(index, task, model, repeat) {
  const { steps } = (await loadTrials(index, task, model)).trials[repeat];
  const trial = h("a", { href: link({ task: task.id, model, repeat }) }, "one of these trials");
  return steps.length > 0 && [h("h3", "What went wrong in ", trial), stepList(steps)];
}

function groupView(index, task, group, open) {
  const size = group.trials.reduce((sum, [, repeats]) => sum + repeats.length, 0);
  const [model, [repeat]] = group.trials.reduce((a, b) => (b[1].length > a[1].length ? b : a));
  const title =
    group.trials.length > 1
      ? [
          h("b", `${size} trials:`),
          ` ${group.summary} `,
          h("small", counted(group.trials.length, "model")),
        ]
      : [
          h("b", `${size} of ${attempts(index, task, model)}:`),
          ` ${group.summary} `,
          h("small", model),
        ];
  const members = group.trials.map(([name, repeats]) => [
    h(
      "dt",
      modelName(index, name, true),
      " ",
      h("small", `${repeats.length} of ${attempts(index, task, name)}`),
    ),
    h("dd", strip(index, task, name, { only: repeats })),
  ]);
  const fill = async () => [
    h(
      "div.pair",
      h(
        "div.found",
        group.effects.length
          ? effectList(group.effects)
          : h("p.note", "No difference in the records was reported."),
        await stepsOf(index, task, model, repeat),
      ),
      h("dl.facts.members", members),
    ),
    h("h3", "Where the calls part"),
    partingView(task, model, repeat, await findParting(index, task, model, repeat)),
  ];
  return fold(".card.group", title, fill, open);
}

function groupsView(index, task, detail, chosen) {
  const groups = groupsOf(detail, chosen);
  if (!groups.length) return h("p.note", "No graded trial failed.");
  const view = (group, open) => groupView(index, task, group, open);
  const rest = groups.slice(LISTED_GROUPS);
  return [
    groups.slice(0, LISTED_GROUPS).map((group, position) => view(group, position < OPEN_GROUPS)),
    rest.length > 0 &&
      fold("", counted(rest.length, "rarer group"), () => rest.map((group) => view(group, false))),
  ];
}

async function taskView(index, task, chosen) {
  const detail = await loadTask(task);
  const rows = index.models.map((model, number) =>
    h(
      "div",
      h(
        "a",
        { href: link({ task: task.id, model }), "aria-current": model === chosen && "true" },
        model,
      ),
      h("span.scored", strip(index, task, model), h("small", score(task.marks[number]))),
      h("small.commonest", commonestFailure(index, task, detail, model)),
    ),
  );
  return [
    crumbs(
      ["Tasks", link(chosen ? { model: chosen } : {})],
      [task.domain, link({ domain: task.domain })],
    ),
    h("h1", task.id),
    h(
      "section",
      task.review &&
        notice(
          "warning",
          "Review",
          `Every model fails this task the same way: ${task.review}. The fault may be the task's.`,
        ),
      detail.opening &&
        h("div.card.padded", h("h3", "The user opens with"), h("p.said", detail.opening)),
    ),
    section("Trials", legend(index, [task]), h("div.card.padded.by-model", rows)),
    section(
      chosen ? `How ${chosen} fails` : "How it fails",
      h(
        "p.note",
        "Failed trials, grouped by identical effects. ",
        chosen && h("a", { href: link({ task: task.id }) }, "Show every model."),
      ),
      groupsView(index, task, detail, chosen),
    ),
  ];
}
