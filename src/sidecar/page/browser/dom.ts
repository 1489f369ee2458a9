type Child = Node | string | false | undefined;

/** Strings become text nodes. Nothing on this page is parsed as markup, and its security policy forbids that. */
export function el(
  tag: string,
  attributes: Record<string, string | undefined> = {},
  ...children: Child[]
): HTMLElement {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) if (value) element.setAttribute(name, value);
  element.append(...children.filter((child) => child !== false && child !== undefined));
  return element;
}

export const byId = <T extends HTMLElement>(id: string) => document.getElementById(id) as T;

/** Sets custom properties, which the policy allows where it forbids a `style` attribute. */
export function withVariables(element: HTMLElement, variables: Record<string, number>): HTMLElement {
  for (const [name, value] of Object.entries(variables)) element.style.setProperty(`--${name}`, `${value}`);
  return element;
}

export const holdsSelection = (element: HTMLElement): boolean =>
  getSelection()?.isCollapsed === false && element.contains(getSelection()?.anchorNode ?? null);

/** Whether moving things in here would move them from under the pointer, the focus or a selection. */
export const isBeingRead = (element: HTMLElement): boolean =>
  element.querySelector(":focus-visible") !== null ||
  (matchMedia("(hover: hover)").matches && element.matches(":hover")) ||
  holdsSelection(element);

/** Brings `parent`'s children into line with `wanted`, touching only those that differ, and keeps the focus. */
export function update(parent: HTMLElement, wanted: HTMLElement[]): void {
  const focusedKey = parent.querySelector<HTMLElement>(":focus")?.dataset.key;
  for (const [index, element] of wanted.entries()) {
    const shown = parent.children[index];
    if (!shown) parent.append(element);
    else if (!shown.isEqualNode(element)) shown.replaceWith(element);
  }
  while (parent.children.length > wanted.length) parent.lastElementChild?.remove();
  if (focusedKey) withKey(parent, focusedKey)?.focus({ preventScroll: true });
}

export const withKey = (parent: HTMLElement, key: string) =>
  parent.querySelector<HTMLElement>(`[data-key="${CSS.escape(key)}"]`);

/** Lets the arrow keys, Home and End move between keyed items, so that a long list needs only one tab stop. */
export function moveWithArrows(list: HTMLElement): void {
  list.addEventListener("keydown", (event) => {
    const items = [...list.querySelectorAll<HTMLElement>("[data-key]")];
    const index = items.indexOf(event.target as HTMLElement);
    const next = { ArrowDown: index + 1, ArrowUp: index - 1, Home: 0, End: items.length - 1 }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    items[next]?.focus();
  });
}
