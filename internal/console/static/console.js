// @ts-check
// What the pages do beyond plain HTML: ask before a change, keep live pages fresh, switch the theme, and take shortcuts.
"use strict";

const refreshMillis = 5000;

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const dialog = () => /** @type {HTMLDialogElement} */ (element("confirm"));

// This runs before the page is drawn, so that it does not flash in the other theme.
document.documentElement.style.colorScheme = localStorage.getItem("theme") ?? "";

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
  localStorage.setItem("theme", style.colorScheme);
}

/** @param {SubmitEvent} event */
function askFirst(event) {
  const form = /** @type {HTMLFormElement} */ (event.target);
  const button = form.querySelector("button");
  if (!form.dataset.confirm || !button) return;
  event.preventDefault();
  element("question").textContent = form.dataset.confirm;
  Object.assign(element("yes"), { textContent: button.textContent, className: button.className || "primary" });
  dialog().returnValue = "";
  dialog().onclose = () => {
    if (dialog().returnValue !== "yes") return;
    form.append(Object.assign(document.createElement("input"), { type: "hidden", name: "confirmed", value: "yes" }));
    form.submit();
  };
  dialog().showModal();
}

/** A page is left alone while somebody is using it. */
function isInUse() {
  return document.hidden || dialog().open || element("page").contains(document.activeElement) || !getSelection()?.isCollapsed;
}

async function refresh() {
  try {
    if (!isInUse()) {
      const response = await fetch(location.href);
      if (response.status === 401) return location.reload(); // The session has ended.
      const html = await response.text();
      const fresh = /** @type {HTMLElement} */ (new DOMParser().parseFromString(html, "text/html").getElementById("page"));
      if (!isInUse()) element("page").replaceChildren(...fresh.childNodes);
      element("stale").hidden = true;
    }
  } catch {
    element("stale").hidden = false;
  }
  setTimeout(refresh, refreshMillis);
}

let lastKey = "";

/** @param {KeyboardEvent} event */
function takeShortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || /** @type {Element} */ (event.target).closest("input, select, dialog")) return;
  const link = lastKey === "g" && document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  lastKey = link ? "" : event.key;
  if (link instanceof HTMLElement) {
    link.click();
  } else if (event.key === "/") {
    event.preventDefault();
    element("find").focus();
  }
}

addEventListener("DOMContentLoaded", () => {
  if (document.body.classList.contains("login")) {
    element("unencrypted").hidden = isSecureContext;
    return;
  }
  element("theme").addEventListener("click", switchTheme);
  addEventListener("submit", askFirst);
  addEventListener("keydown", takeShortcut);
  if (document.querySelector("[data-live]")) setTimeout(refresh, refreshMillis);
});
