(target) => {
  const isCustom = (e) => e.localName.includes("-");
  const isFrame = (e) => ["iframe", "frame", "object", "embed"].includes(e.localName);
  const isField = (e) => ["input", "textarea", "select"].includes(e.localName);
  const controlOf = (e) => (e.localName === "label" ? e.control : null) ?? e;

  // The element and its ancestors, as an event passes through slots and shadow roots.
  const lineage = (start) => {
    const line = new Set();
    for (let e = start; e && !line.has(e); ) {
      line.add(e);
      e = e.assignedSlot ?? e.parentElement ?? e.getRootNode().host;
    }
    return [...line];
  };

  const isSubmit = (e) => isCustom(e)
    ? e.getAttribute("type") === "submit"
    : ["button", "input"].includes(e.localName) && Boolean(e.form)
      && ["submit", "image"].includes(e.type);

  // Whether it shows content that no script can read: a foreign frame, or a closed shadow root.
  const isSealed = (e) => isFrame(e)
    ? !e.contentDocument
    : isCustom(e) && e.matches(":defined") && !e.shadowRoot && !e.hasChildNodes();

  const contents = (e) => [
    ...(e.localName === "slot" ? e.assignedElements() : []),
    ...((isFrame(e) ? e.contentDocument : e.shadowRoot)?.children ?? []),
    // A form's field can take the name `children`.
    ...Reflect.get(Element.prototype, "children", e),
  ];

  // A click lands on whatever is in the middle of its target.
  const mayHoldSubmit = (start) => {
    const all = new Set([start]);
    for (const e of all) {
      if (isSubmit(controlOf(e)) || isSealed(e)) return true;
      contents(e).forEach((inner) => all.add(inner));
    }
    return false;
  };

  const focused = (page) => {
    let e = page.activeElement ?? page.documentElement;
    while (e.shadowRoot?.activeElement) e = e.shadowRoot.activeElement;
    return isFrame(e) && e.contentDocument ? focused(e.contentDocument) : e;
  };

  // An element that has the focus and cannot take it stands in for one in its closed shadow root.
  const hidesFocus = (e) => isFrame(e) || (!e.shadowRoot && (isCustom(e)
    || !(e.tabIndex >= 0 || e.hasAttribute("tabindex") || e.isContentEditable
      || ["html", "body", "dialog"].includes(e.localName))));

  const isRendered = (e) => {
    const box = lineage(e).find((outer) => getComputedStyle(outer).display !== "contents");
    return box.checkVisibility({ opacityProperty: true, visibilityProperty: true });
  };

  // The element that the server fills or checks in place of this one.
  const fieldOf = (e) => {
    if (isField(e) || e.isContentEditable) return e;
    const widget = e.closest("button, [role=button], [role=checkbox], [role=radio]");
    return widget ?? e.closest("label")?.control ?? e;
  };

  const valueOf = (e) => {
    if (e.localName === "select") return [...e.selectedOptions].map((o) => o.label).join("\n");
    if (isField(e)) return String(["checkbox", "radio"].includes(e.type) ? e.checked : e.value);
    if (!isRendered(e)) return null;
    const hasValue = ["meter", "progress"].includes(e.localName)
      || (isCustom(e) && ["string", "number"].includes(typeof e.value));
    return e.getAttribute("aria-checked")
      ?? (hasValue ? String(e.value) : e.innerText ?? e.textContent);
  };

  // A page may give arrays or objects a `toJSON`, which `JSON.stringify` would obey.
  const json = (value) => {
    if (typeof value === "string") return JSON.stringify(value.toWellFormed());
    if (value === null || typeof value !== "object") return String(value);
    if (Array.isArray(value)) return `[${value.map(json).join()}]`;
    return `{${Object.keys(value).map((name) => `"${name}":${json(value[name])}`).join()}}`;
  };

  const found = target ?? focused(document);
  const [own, field] = [controlOf(found), fieldOf(found)];
  const isBlind = !target && hidesFocus(found);
  const button = lineage(found).map(controlOf).find(isSubmit);
  const page = found.ownerDocument.location;
  const value = valueOf(field);
  const answer = json({
    value,
    ownValue: own === field ? null : [valueOf(own)],
    kind: isField(field) ? field.type : field.isContentEditable ? "rich" : "",
    options: field.localName !== "select" ? []
      : [...field.options].map(({ value, label, selected }) => ({ value, label, selected })),
    isSecret: isBlind || field.type === "password"
      || /password|one-time-code|cc-number|cc-csc/i.test(field.getAttribute("autocomplete") ?? ""),
    submits: isBlind || Boolean(button) || (Boolean(target) && mayHoldSubmit(found)),
    takesKeys: isRendered(own) && !own.matches(":disabled")
      && (isField(own) || Boolean(own.isContentEditable && !own.parentElement?.isContentEditable)),
    host: location.hostname,
    identity: json([location.origin, location.pathname, page.pathname, field.localName,
      ...["type", "name", "href"].map((name) => field.getAttribute(name)),
      button?.getAttribute("formaction") ?? button?.form?.getAttribute?.("action") ?? null]),
  });
  // The server would not recognise one of its secrets in escaped form.
  const unescaped = value && json(value) !== `"${value}"` ? value : "";
  throw `deskgate-element:${answer}\n${unescaped}:deskgate-end`;
}
