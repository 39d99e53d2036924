// Runs in every frame of an agent's browser, in an isolated world that the page's scripts cannot reach. It
// renders the frame as text, looks elements up by reference, and detects secret fields. The host embeds this
// file without compiling it, so its types are JSDoc comments.

/** @typedef {string | {element: string, field: string, value: string, secret: boolean} | {frame: string} | {link: string}} Part */
/** @typedef {[number, number]} Point */

{
  const MAX_CHARACTERS = 2_000_000;
  const MAX_OPTIONS = 50;
  const MIN_BOXES = 4;
  const SECRET_PURPOSE = /password|one-time-code|cc-(number|csc|exp)/i;
  const SECRET_NAME =
    /passw|passcode|passphrase|senha|contrase|secret|cvc|cvv|(one.?time|verification|security|auth|sms).?code|(api|access|private|recovery).?key|card.?(num|no\b)|cc.?num|(?<![a-z])(token|pin|t?otp|mfa|2fa|pwd)(?![a-z])/i;
  const CONTROLS = /^(button|link|checkbox|radio|switch|tab|option|menuitem\w*|treeitem|slider|combobox|textbox)$/;
  const STATES = ["checked", "selected", "expanded", "pressed", "disabled"];

  /** @type {WeakMap<Element, string>} */
  const references = new WeakMap();
  /** @type {Map<string, WeakRef<Element>>} */
  const elements = new Map();
  /** @type {WeakMap<Element, string>} */
  const fields = new WeakMap();
  /** Secret fields stay here after removal: "show password" may swap in a plain field with the same value. */
  const secrets = /** @type {Set<Element>} */ (new Set());
  const fieldPrefix = crypto.getRandomValues(new Uint32Array(2)).join("-");
  let fieldCount = 0;

  /** @param {Element} element */
  const fieldOf = (element) =>
    fields.get(element) ?? fields.set(element, `${fieldPrefix}-${++fieldCount}`).get(element) ?? "";

  /** @param {Element} element */
  function valueOf(element) {
    if (element instanceof HTMLSelectElement) return [...element.selectedOptions].map((it) => it.label).join(", ");
    if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement) return element.value;
    return element instanceof HTMLElement ? element.innerText.trim() : "";
  }

  /** @param {Element} element */
  function nameOf(element) {
    const ids = element.getAttribute("aria-labelledby")?.split(/\s+/) ?? [];
    const labels = "labels" in element && element.labels instanceof NodeList ? [...element.labels] : [];
    const words = (/** @type {Node | null} */ node) =>
      [...(node?.childNodes ?? [])].filter((it) => !it.contains(element)).map((it) => it.textContent);
    const names = [
      [...ids.map((id) => document.getElementById(id)), ...labels].flatMap(words).join(" "),
      ...["aria-label", "alt", "placeholder", "title", "name"].map((name) => element.getAttribute(name)),
    ];
    return (names.find((name) => name?.trim()) ?? "").replace(/\s+/g, " ").trim();
  }

  /** A field that was once secret stays secret. @param {Element} element */
  function isSecret(element) {
    const attributes = (/** @type {string[]} */ ...names) => names.map((name) => element.getAttribute(name)).join(" ");
    const value = valueOf(element);
    const secret =
      secrets.has(element) ||
      SECRET_PURPOSE.test(attributes("type", "autocomplete")) ||
      SECRET_NAME.test(`${attributes("name", "id")} ${nameOf(element)}`) ||
      /disc|circle|square/.test(getComputedStyle(element).getPropertyValue("-webkit-text-security")) ||
      (value !== "" && [...secrets].some((other) => valueOf(other) === value));
    if (secret) secrets.add(element);
    return secret;
  }

  /** @param {Element} element */
  function roleOf(element) {
    if (element instanceof HTMLInputElement) {
      if (/submit|reset|button|image/.test(element.type)) return "button";
      return /checkbox|radio|file|range|color|date|time|month|week/.test(element.type) ? element.type : "textbox";
    }
    if (element instanceof HTMLSelectElement) return "select";
    if (element.matches("textarea, :read-write")) return "textbox";
    const role = element.getAttribute("role") ?? "";
    if (CONTROLS.test(role)) return role;
    if (element.matches("a[href]")) return "link";
    if (element.matches("button, summary, [onclick]")) return "button";
    const hasPointerCursor = (/** @type {Element | null} */ it) => it && getComputedStyle(it).cursor === "pointer";
    return hasPointerCursor(element) && !hasPointerCursor(element.parentElement) ? "clickable" : "";
  }

  /** Returns the rendered children, following shadow roots and slots. @param {Element} element */
  function childrenOf(element) {
    if (element instanceof HTMLSlotElement) return element.assignedNodes({ flatten: true });
    if (element.matches("details:not([open])")) return element.querySelectorAll(":scope > summary");
    return (element.shadowRoot ?? element).childNodes;
  }

  /** Renders the frame as text. @param {number} last The highest reference assigned so far, in any frame. */
  function read(last) {
    /** @type {Part[]} */
    const parts = [];
    let text = "";
    let total = 0;
    let words = 0;
    let controlDepth = 0;
    const write = (/** @type {string} */ more) => {
      text += more.slice(0, Math.max(0, MAX_CHARACTERS - total - text.length));
    };
    const pushPart = (/** @type {Part} */ part) => {
      parts.push(text.toWellFormed(), part);
      total += text.length;
      text = "";
    };
    let endsWithSpace = true;
    const separate = (/** @type {string} */ gap) => {
      if (gap === "\n" || !endsWithSpace) write(gap);
      endsWithSpace = true;
    };
    const writeText = (/** @type {string} */ more) => {
      write(more);
      endsWithSpace = more.endsWith(" ");
    };

    /** @param {Element} element */
    function referenceOf(element) {
      const reference = references.get(element) ?? `e${++last}`;
      references.set(element, reference);
      elements.set(reference, new WeakRef(element));
      return reference;
    }

    /** @param {Element} element @param {string} role */
    function control(element, role) {
      const on = (/** @type {string} */ state) =>
        element.getAttribute(`aria-${state}`) === "true" ||
        (/checked|disabled/.test(state) && element.matches(`:${state}`));
      separate(" ");
      writeText(`[${[referenceOf(element), role, ...STATES.filter(on)].join(" ")}: `);
      if (element.matches("input, textarea, select, :read-write")) {
        const value = valueOf(element).slice(0, MAX_CHARACTERS).toWellFormed();
        writeText(role === "button" ? value || nameOf(element) : nameOf(element));
        if (!/button|checkbox|radio/.test(role)) {
          const secret = isSecret(element);
          writeText(value ? " = " : ' = ""');
          if (value) pushPart({ element: referenceOf(element), field: fieldOf(element), value, secret });
          total += value.length;
        }
        if (element instanceof HTMLSelectElement) {
          const labels = [...element.options].map((option) => option.label);
          writeText(
            `; options: ${labels.slice(0, MAX_OPTIONS).join(" | ")}${labels.length > MAX_OPTIONS ? " | …" : ""}`,
          );
        }
      } else {
        const before = words;
        controlDepth++;
        childrenOf(element).forEach((child) => visit(child, element));
        controlDepth--;
        if (words === before) writeText(nameOf(element));
        const address = element.getAttribute("href") ?? "";
        if (address.length < 300 && /^(?!#$|javascript:)./.test(address)) {
          pushPart({ link: address.toWellFormed() });
          total += address.length;
        }
      }
      writeText("]");
      separate(" ");
    }

    /** @param {Node} node @param {Element} parent */
    function visit(node, parent) {
      if (total + text.length >= MAX_CHARACTERS) return;
      if (node instanceof Text) {
        const { visibility, whiteSpace } = getComputedStyle(parent);
        const shown = whiteSpace.startsWith("pre") ? node.data : node.data.replace(/\s+/g, " ");
        if (visibility !== "visible") return;
        if (shown.startsWith(" ") && !whiteSpace.startsWith("pre")) separate(" ");
        if (shown.trim()) words++;
        if (shown !== " ") writeText(whiteSpace.startsWith("pre") ? shown : shown.trimStart());
        return;
      }
      if (!(node instanceof Element)) return;
      const { display, visibility } = getComputedStyle(node);
      if (display !== "contents" && !node.checkVisibility()) return;
      const block = node.matches("br") || !/^(inline|contents|ruby|table-cell)/.test(display);
      const role = visibility === "visible" ? roleOf(node) : "";
      if (block) separate(controlDepth ? " " : "\n");
      if (display === "table-cell") writeText(endsWithSpace ? "| " : " | ");
      if (/^H[1-6]$/.test(node.tagName)) writeText(`${"#".repeat(Number(node.tagName[1]))} `);
      if (display === "list-item" && !role) writeText("- ");

      if (role) control(node, role);
      else if (node.matches("iframe, frame")) {
        if (visibility !== "visible") return;
        writeText(`\n(frame ${nameOf(node)})\n`);
        pushPart({ frame: referenceOf(node) });
        writeText("\n(end of frame)\n");
      } else if (node.matches("img, svg, canvas, video")) {
        if (nameOf(node) || node.matches("canvas, video")) writeText(`(${node.localName} ${nameOf(node)})`);
      } else childrenOf(node).forEach((child) => visit(child, node));
      if (block) separate(controlDepth ? " " : "\n");
    }

    for (const [reference, element] of elements) if (!element.deref()) elements.delete(reference);
    for (const root of document.children) visit(root, root);
    return { title: document.title.toWellFormed(), parts: [...parts, text.toWellFormed()], last };
  }

  /** @param {string} reference */
  function element(reference) {
    const found = elements.get(reference)?.deref();
    if (!found?.isConnected) throw new Error(`The reference ${reference} is stale. Call browser_look.`);
    return found;
  }

  /** Resolves after the next paint, or after a short timeout if the frame is not being painted. */
  const painted = () =>
    new Promise((resolve) => {
      requestAnimationFrame(() => requestAnimationFrame(resolve));
      setTimeout(resolve, 150);
    });

  /** @param {string} reference @returns {Promise<Point>} */
  async function point(reference) {
    const target = element(reference);
    if (target.matches(":disabled")) throw new Error(`${reference} is disabled.`);
    target.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
    await painted();
    const labels = target instanceof HTMLInputElement ? [...(target.labels ?? [])] : [];
    const root = /** @type {Document | ShadowRoot} */ (target.getRootNode());
    let cover;
    for (const box of [target, ...labels].flatMap((it) => [...it.getClientRects()])) {
      const x = (Math.max(box.left, 0) + Math.min(box.right, innerWidth)) / 2;
      const y = (Math.max(box.top, 0) + Math.min(box.bottom, innerHeight)) / 2;
      cover = root.elementFromPoint(x, y);
      for (let it = cover; it; it = it.assignedSlot ?? it.parentElement) {
        if (it === target || labels.some((label) => label === it)) return [x, y];
      }
    }
    const why = cover ? `is covered by a <${cover.localName}>, perhaps a banner or a dialog` : "is not visible";
    throw new Error(`${reference} ${why}. Call browser_look.`);
  }

  /**
   * Converts a point in a child frame to this frame's coordinates. @param {{element: string, point: Point}}
   * inner
   */
  async function through({ element: reference, point: [x, y] }) {
    await painted();
    const frame = element(reference);
    const box = frame.getBoundingClientRect();
    const style = getComputedStyle(frame);
    const left = box.left + frame.clientLeft + parseFloat(style.paddingLeft);
    return [left + x, box.top + frame.clientTop + parseFloat(style.paddingTop) + y];
  }

  /** @param {Element} field */
  function dispatchChange(field) {
    for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
  }

  /**
   * Focuses a field and selects its content, ready for typing. A field that takes no typing, such as a date,
   * is set directly, and the result is false. @param {{element: string, text: string}} order
   */
  function fill({ element: reference, text }) {
    const field = element(reference);
    if (field instanceof HTMLInputElement && /range|color|date|time|month|week/.test(field.type)) {
      field.value = text;
      if (text && !field.value)
        throw new Error(`${reference} takes a ${field.type} in ISO form, such as 2030-01-31 or 09:30.`);
      dispatchChange(field);
      return false;
    }
    if (!(field instanceof HTMLElement && field.matches(":read-write")))
      throw new Error(`${reference} cannot be typed in.`);
    field.focus();
    if (!field.matches(":focus")) throw new Error(`${reference} cannot be reached now. Call browser_look.`);
    if (field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement) field.select();
    else getSelection()?.selectAllChildren(field);
    return true;
  }

  /** @param {{element: string, options: string[]}} order */
  function select({ element: reference, options }) {
    const list = element(reference);
    if (!(list instanceof HTMLSelectElement) || list.disabled)
      throw new Error(`${reference} is no open select. Use browser_click.`);
    const chosen = options.map((wanted) => {
      const all = [...list.options].filter((option) => !option.disabled);
      const found = all.find((it) => it.label.trim() === wanted.trim()) ?? all.find((it) => it.value === wanted);
      if (!found) throw new Error(`${reference} has no option "${wanted}".`);
      return found;
    });
    for (const option of list.options) option.selected = chosen.includes(option);
    dispatchChange(list);
  }

  /** Resolves once the document has not changed for 150 ms, or after a second at most. */
  const quiet = () =>
    new Promise((resolve) => {
      const done = () => resolve(observer.disconnect());
      let timer = setTimeout(done, 150);
      const observer = new MutationObserver(() => {
        clearTimeout(timer);
        timer = setTimeout(done, 150);
      });
      observer.observe(document, { subtree: true, childList: true, characterData: true });
      setTimeout(done, 1000);
    });

  /** @typedef {{x: number, y: number, width: number, height: number}} Area */

  /** @param {Document | ShadowRoot} root @returns {Element[]} */
  const allElements = (root) =>
    [...root.querySelectorAll("*")].flatMap((it) => (it.shadowRoot ? [it, ...allElements(it.shadowRoot)] : it));

  /** Whether a phone would raise its keyboard for the element. @param {Element} it */
  const takesTyping = (it) =>
    it.matches("input, textarea, [contenteditable]") && it.matches(":read-write:not([inputmode=none])");

  /**
   * Lists the text fields, their labels and the inner frames that are in view, in the whole page's coordinates.
   * @param {{origin: Point, clip: Area, limit: number}} place This frame's corner, and the part of it in view.
   */
  function visibleFields({ origin: [left, top], clip, limit }) {
    /** @param {Element} it @returns {Area[]} */
    function inView(it) {
      const box = it.getBoundingClientRect();
      const x = Math.max(left + box.left, clip.x);
      const y = Math.max(top + box.top, clip.y);
      const width = Math.min(left + box.right, clip.x + clip.width) - x;
      const height = Math.min(top + box.bottom, clip.y + clip.height) - y;
      if (width < 1 || height < 1) return [];
      // A floating label or an icon beside the field may be on top of it. Anything else covers it.
      const root = /** @type {Document | ShadowRoot} */ (it.getRootNode());
      const hit = root.elementFromPoint(x + width / 2 - left, y + height / 2 - top);
      const isOwn = it.contains(hit) || (it.parentElement !== document.body && hit?.parentNode === it.parentNode);
      return isOwn ? [{ x, y, width, height }] : [];
    }
    const all = allElements(document);
    const labelsOf = (/** @type {Element} */ it) =>
      it instanceof HTMLInputElement || it instanceof HTMLTextAreaElement ? [...(it.labels ?? [])] : [];
    const targets = all.filter(takesTyping).flatMap((it) => [it, ...labelsOf(it)]);
    const frames = all.flatMap((frame) =>
      (frame.matches("iframe, frame") ? inView(frame) : []).map((clip) => {
        const box = frame.getBoundingClientRect();
        elements.set(fieldOf(frame), new WeakRef(frame));
        const origin = [left + box.left + frame.clientLeft, top + box.top + frame.clientTop];
        return { element: fieldOf(frame), origin, clip };
      }),
    );
    return { fields: targets.flatMap(inView).slice(0, limit), frames };
  }

  const styleOf = (/** @type {string} */ reference) => /** @type {HTMLElement} */ (element(reference)).style;
  const functions = {
    ...{ read, point, through, fill, select, quiet, visibleFields },
    has: (/** @type {string} */ reference) => elements.get(reference)?.deref()?.isConnected ?? false,
    // The `important` priority distinguishes our masking from the page's own, which is left alone.
    veil(/** @type {string} */ reference) {
      const style = styleOf(reference);
      if (!/disc|circle|square/.test(style.getPropertyValue("-webkit-text-security")))
        style.setProperty("-webkit-text-security", "disc", "important");
    },
    unveil(/** @type {string} */ reference) {
      if (styleOf(reference).getPropertyPriority("-webkit-text-security"))
        styleOf(reference).removeProperty("-webkit-text-security");
    },
  };

  /** @param {keyof typeof functions} name @param {never} argument */
  async function run(name, argument) {
    try {
      return { ok: (await Promise.resolve(functions[name](argument))) ?? null };
    } catch (error) {
      return { error: error instanceof Error ? error.message : "The page could not be used." };
    }
  }
  Object.assign(globalThis, { daymark: { run, element } });

  new MutationObserver((changes) => {
    for (const { target, oldValue } of changes)
      if (oldValue === "password" && target instanceof Element) secrets.add(target);
  }).observe(document, { subtree: true, attributeFilter: ["type"], attributeOldValue: true });

  // These listeners are added before the page's own, so the page cannot stop an event from reaching them.
  addEventListener(
    "pointerdown",
    (event) => {
      document.querySelectorAll("input[type=password]").forEach(isSecret);
      // A native dropdown is a separate window, which does not appear in the captured frames.
      const [target] = event.composedPath();
      if (target instanceof HTMLSelectElement) drawDropdownInPage(target);
    },
    true,
  );
  addEventListener("input", reportInput, true);
  // Some pages intercept the key and set the value themselves, which fires no input event.
  addEventListener("keyup", (event) => event.key.length === 1 && reportInput(event), true);

  /** @param {Event} event */
  function reportInput(event) {
    const [field] = event.composedPath();
    if (!event.isTrusted || !(field instanceof Element)) return;
    if (roleOf(field) !== "textbox" && !/date|time|month|week|number/.test(field.getAttribute("type") ?? "")) return;
    reportTyping(
      JSON.stringify({ field: fieldOf(field), value: valueOf(field).toWellFormed(), secret: isSecret(field) }),
    );
    reportCodeBoxes(field);
  }

  /** Reports a code that is typed one character per box as a single secret. @param {Element} box */
  function reportCodeBoxes(box) {
    const BOX = "input[maxlength='1']";
    if (!box.matches(BOX)) return;
    let group = box.parentElement;
    while (group && group.querySelectorAll(BOX).length < MIN_BOXES) group = group.parentElement;
    if (!group) return;
    const value = [...group.querySelectorAll(BOX)].map(valueOf).join("").toWellFormed();
    reportTyping(JSON.stringify({ field: fieldOf(group), value, secret: true }));
  }

  if (window === top) {
    const sendTitle = () => reportTitle(document.title.slice(0, 2000).toWellFormed());
    addEventListener("pageshow", sendTitle);
    addEventListener("DOMContentLoaded", () => {
      sendTitle();
      const head = document.querySelector("head");
      if (head) new MutationObserver(sendTitle).observe(head, { subtree: true, childList: true, characterData: true });
    });
  }

  /** @param {HTMLSelectElement} list */
  function drawDropdownInPage(list) {
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(
      "select:active, select:focus, select:open, ::picker(select) { appearance: base-select !important }",
    );
    if (!styledDropdowns.has(list))
      /** @type {Document | ShadowRoot} */ (list.getRootNode()).adoptedStyleSheets.push(sheet);
    styledDropdowns.add(list);
  }
  const styledDropdowns = new WeakSet();
}
