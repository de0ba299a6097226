// A source line, which opens into its stack.

function placeOf(data, stack) {
  return stack.length > 0 ? data.frames[stack[0]].place : "an unknown place";
}

function stackView(data, stack) {
  if (stack.length === 0) return html("p", { class: "quiet" }, "The trace has no stack for it.");
  return html("ol", { class: "stack" }, stack.map((id) => data.frames[id]).map((frame) =>
    html("li", {},
      html("code", { class: "place" }, frame.place),
      html("code", {}, frame.function),
      html("code", { class: "quiet" }, frame.path))));
}

function siteView(data, { description, stack }) {
  const caller = stack.length > 0 ? data.frames[stack[0]].function : "";
  const summary = [
    html("code", { class: "place" }, placeOf(data, stack)),
    html("code", { class: "quiet" }, shortened(caller, 48)),
    html("span", {}, description),
  ];
  return disclosure({ class: "site" }, summary, () => stackView(data, stack));
}
