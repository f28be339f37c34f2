// Fetches the page again and again, and replaces the sections that have changed.

const PAUSE_MS = 1500;

async function refresh() {
  const response = await fetch(location.href);
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const [main, fresh] = [document, page].map((each) => each.querySelector("main"));
  const sections = [...fresh.children];
  if (sections.length !== main.children.length) return main.replaceChildren(...sections);
  sections.forEach((section, index) => {
    if (!section.isEqualNode(main.children[index])) main.children[index].replaceWith(section);
  });
}

async function follow() {
  // Text that is being selected is left alone.
  if (!document.hidden && getSelection().isCollapsed) {
    document.getElementById("lost").hidden = await refresh().then(() => true, () => false);
  }
  setTimeout(follow, PAUSE_MS);
}

addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});
setTimeout(follow, PAUSE_MS);
