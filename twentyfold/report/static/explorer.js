// Choose the view from the address, so that each has its own link. `links.py` writes the same names.
const main = document.querySelector("main");
const siteTitle = document.title.replace(/^Tasks/, "");

async function viewOf(query) {
  const index = await load("index");
  if (query.task === undefined) return gridView(index, query);
  const task = index.tasks.find(({ id }) => id === query.task);
  if (!task) throw new Error(`This result has no task named ${query.task}.`);
  if (query.model !== undefined && !index.models.includes(query.model)) {
    throw new Error(`This result has no model named ${query.model}.`);
  }
  if (query.model === undefined || query.repeat === undefined)
    return taskView(index, task, query.model);
  return trialView(index, task, query.model, Number(query.repeat));
}

async function route() {
  const address = location.hash;
  const query = Object.fromEntries(new URLSearchParams(address.slice(1)));
  const inStrip = document.activeElement.closest(".strip");
  let parts;
  try {
    parts = await viewOf(query);
  } catch (error) {
    parts = [
      crumbs(["Tasks", "#"]),
      h("h1", "Not found"),
      h("section", notice("bad", "Problem", error.message)),
    ];
  }
  if (address !== location.hash) return; // A later view was asked for while this one loaded.
  main.replaceChildren(...h("div", parts).childNodes);
  document.title = printable(query.task ?? "Tasks") + siteTitle;
  showTip(null);
  ((inStrip && main.querySelector(".strip [aria-current]")) || main).focus({ preventScroll: true });
  scrollTo(0, history.state?.scrolled ?? 0);
}

// The browser cannot restore the position in a view that is not built yet.
history.scrollRestoration = "manual";
main.addEventListener("click", ({ target }) => {
  if (target.closest("a")) history.replaceState({ scrolled: scrollY }, "");
});
addEventListener("hashchange", route);
route();
