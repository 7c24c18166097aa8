// Mermaid runs here, where it cannot reach the page or hold it up.
importScripts("../vendor/mermaid/mermaid.min.js");

const THEMES = { light: "default", dark: "dark" };

// A theme named in the diagram would suit only one of the page's two.
mermaid.initialize({ securityLevel: "strict", secure: ["secure", "securityLevel", "maxTextSize", "maxEdges", "theme"] });

async function picture(source, room, scheme) {
  // The dates on a narrowed Gantt chart run into each other.
  const availableWidth = mermaid.detectType(source) === "gantt" ? undefined : room;
  const { svg, width, height } = await mermaid.render("diagram", source, { availableWidth, config: { theme: THEMES[scheme] } });
  return { scheme, svg, width, height };
}

onmessage = async ({ data: { source, width } }) => {
  try {
    postMessage({ pictures: [await picture(source, width, "light"), await picture(source, width, "dark")] });
  } catch (error) {
    postMessage({ error: error.message.split("\n")[0] });
  }
};
