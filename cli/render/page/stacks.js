// A source line, which opens into its stack.

const pathOf = (frame) => (frame.line !== 0 ? frame.file : frame.module);

function placeOf([frame]) {
  if (!frame) return "an unknown place";
  const file = pathOf(frame).split("/").at(-1);
  return frame.line !== 0 ? `${file}:${frame.line}` : `${file}+0x${frame.offset.toString(16)}`;
}

function stackView(stack) {
  if (stack.length === 0) return html("p", { class: "quiet" }, "The trace has no stack for it.");
  return html("ol", { class: "stack" }, stack.map((frame) =>
    html("li", {},
      html("code", { class: "place" }, placeOf([frame])),
      html("code", {}, frame.function),
      html("code", { class: "quiet" }, pathOf(frame)))));
}

function siteView({ description, stack, source }) {
  const summary = [
    html("code", { class: "place" }, placeOf(stack)),
    html("code", { class: "quiet" }, shortened(stack[0]?.function ?? "", 48)),
    html("span", {}, description),
    source && html("code", { class: "source" }, source),
  ];
  return disclosure({ class: "site" }, summary, () => stackView(stack));
}
